# tolerating ERRORS COMMAND...: ends the script if the command fails, unless each line of its error matches ERRORS.
tolerating() {
  error=$(shift; "$@" 2>&1) || if printf '%s\n' "$error" | grep -Ev "$1" >&2; then exit 1; fi
}

# Not every file system can sync a folder, and an account other than root cannot open every path.
sync_paths() { tolerating 'Invalid argument|not supported|Permission denied' sync -d -- "$@"; }
