# shellcheck shell=sh
# Usage: supervise.sh FOLDER COMMAND...
# Runs a PostgreSQL program and stops it when standard input closes, as it does however the parent ends.

# Through this descriptor an unprivileged account reaches the folder even if it can't enter the folders above.
exec 9<"$1" 8<&0
shift

"$@" </dev/null 8<&- &
program=$!
trap '' INT TERM HUP

# TERM ends a program that has no signal handlers yet; INT makes a running server's shutdown a fast one.
(
    read -r _ <&8
    kill -TERM "$program" && kill -INT "$program"
) 2>/dev/null &
watcher=$!

wait "$program"
status=$?
kill -KILL "$watcher" 2>/dev/null
wait
exit "$status"
