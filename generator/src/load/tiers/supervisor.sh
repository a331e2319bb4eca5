# Runs a command in the background, and leaves nothing of it once standard input ends, however the caller has gone.
# Usage: sh supervisor.sh FOLDER COMMAND...      (as the leader of a new process group)
#
# It makes FOLDER and prints a line. When it has read a line, it runs the command and then prints the exit status.
folder=$1
shift

finish() {
  trap '' HUP INT PIPE TERM
  kill -s TERM 0
  # A process that is ending may still add a file.
  command -p rm -rf -- "$folder" || command -p rm -rf -- "$folder"
  kill -s KILL 0
}

trap finish HUP INT PIPE TERM
command -p mkdir -- "$folder" || exit
echo ready
if read -r _; then
  {
    "$@" </dev/null >"$folder/messages" 2>&1
    echo "$?"
  } &
  read -r _
fi
finish
