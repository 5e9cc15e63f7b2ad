. ./durable.sh

# A file system may list an attribute, such as a label, that it cannot store for one file.
copy_attributes() { tolerating 'not supported' cp --attributes-only "$@"; }

# copy_whole FILE COPY STAGE: copies with all attributes, whole or not at all, by way of the private folder STAGE.
copy_whole() {
  draft=$(mktemp -d -- "$3/XXXXXXXX")/copy
  cp --no-preserve=mode -- "$1" "$draft"
  cp --attributes-only --preserve=all -- "$1" "$draft" >&2
  sync_paths "$draft"
  mv -fT -- "$draft" "$2"
}

match_attributes() {
  chown --reference="$1" -- "$2" && chmod --reference="$1" -- "$2" && (copy_attributes --preserve=xattr -- "$1" "$2")
}

# overwrite SOURCE FILE: the file grows first, so that a full disk shows before any old byte is lost. Writing clears
# capabilities and set-ID bits, so the attributes are set both before and after.
overwrite() {
  match_attributes "$1" "$2" && size=$(stat -c %s -- "$2") && tail -c "+$((size + 1))" -- "$1" >>"$2" &&
    truncate -r "$1" -- "$2" && cat -- "$1" 1<>"$2" && match_attributes "$1" "$2" && sync -d -- "$2"
}

# rewrite STAGE FOLDER NAME UNDO_SUFFIX: writes into the existing file, and puts the old content back on failure.
rewrite() (
  target=$2$3 copy=$2.$3$4 outcome=written
  error=$({ true 1<>"$target"; } 2>&1) || {
    printf 'cannot write to %s, which is a hard link or a mount point: %s\n' "$target" "${error##*: }" >&2; exit 1
  }
  trap '' TERM
  copy_whole "$target" "$copy" "$1"
  sync_paths "$2"
  overwrite "$1/$3" "$target" || if overwrite "$copy" "$target"; then outcome=undone; else
    printf '%s may be half written; its old content is in %s\n' "$target" "$copy" >&2; exit 1
  fi
  [ $outcome = written ] || touch -r "$copy" -- "$target"
  rm -f -- "$copy"
  [ $outcome = written ] || { printf '%s keeps its old content\n' "$target" >&2; exit 1; }
)
