# Makes FOLDER/archive of the index on stdin, the snapshot in FOLDER, the PKI and those FILEs that exist. Prints its size.
# Arguments: FOLDER INDEX SNAPSHOT PKI_FOLDER FILE...
folder=$1 index=$2 snapshot=$3 pki=$4
shift 4
cat >"$folder/$index"
mkdir "$folder/files"
# cp 9.1 (Debian 12) looks for the --parents of an absolute path in the current folder.
cd / || exit
for file; do [ ! -f "$file" ] || cp -pL --parents "$file" "$folder/files"; done
cp -rpL --parents "$pki" "$folder/files"
cd "$folder" || exit
{ printf '%s\0' "$index" "$snapshot"; find files -type f -print0; } >list
tar -c --null -T list -I 'gzip -1' -f archive
stat -c %s archive
