#!/bin/sh
# A container's first process. It ends the container when the host's pipe closes, or past a limit.
# It answers each line from the host with how many processes the scripts have.
page=$(getconf PAGESIZE 2>/dev/null) || page=4096
most_pages=$(($1 * 1048576 / page)) most_processes=$2

stop() {
  echo "over $1"
  kill -TERM 1
  exit
}

look() {
  count=0 private=0 shared=0
  for process in /proc/[0-9]*; do
    [ -O "$process" ] && continue
    read -r _ resident mapped _ <"$process/statm" || continue
    count=$((count + 1)) private=$((private + resident - mapped))
    # Processes map mostly the same files, so those count once.
    [ "$mapped" -gt "$shared" ] && shared=$mapped
  done 2>/dev/null
  [ "$count" -gt "$most_processes" ] && stop processes
  [ $((private + shared)) -gt "$most_pages" ] && stop memory
  for events in /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control; do
    [ -r "$events" ] || continue
    while read -r name value; do
      [ "$name" = oom_kill ] && [ "$value" -gt 0 ] && stop memory
    done <"$events"
  done
}

trap exit TERM
echo "ready $(command -v perl)"
exec 3<&0
{
  while read -r _; do
    look
    echo "count $count"
  done
  kill -TERM 1
} <&3 &
# Waiting also reaps the scripts' orphans.
while :; do
  sleep 0.2 &
  wait $!
  look
done
