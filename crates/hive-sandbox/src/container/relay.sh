#!/bin/sh
# Runs the function `start`, and ends with its status. The engine closes a command's output when that
# ends, which would kill a server in the background at its next line of log, so relays read on.
relay() {
  exec 6<&0
  { cat || cat >/dev/null; } <&6 &
}

exec 4>&1
{
  {
    { start 3>&- 4>&-; echo $? >&3; } 2>&1 >&5 5>&- | relay >&2 4>&- 5>&-
  } 5>&1 | relay >&4 4>&-
} 3>&1 | {
  read -r status
  # The relays hold this pipe until they have passed everything on.
  timeout 0.5 cat
  exit "${status:-137}"
}
