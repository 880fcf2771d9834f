#!/usr/bin/env bash
cat "$1/secret" >/dev/null && echo read
echo x >"$1/new" && echo write
ln -s "$1/secret" link && cat link >/dev/null && echo link
[[ -n ${HOST_SECRET:-} ]] && echo variable
(: >"/dev/tcp/127.0.0.1/$2") && echo tcp
(echo x >"/dev/udp/127.0.0.1/$3") && echo udp
python3 -c 'import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])' "$1/stream" && echo unix
kill -CONT "$4" && echo signal
sh -c "$5"
