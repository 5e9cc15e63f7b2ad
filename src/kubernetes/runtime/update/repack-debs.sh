# Makes NAME.deb in the current folder from the files of each of these packages that is installed. Arguments: NAME...
info=/var/lib/dpkg/info
for name; do
  dpkg-query -W -f '${db:Status-Abbrev}' "$name" 2>/dev/null | grep -q '^.[iWt]' || continue
  mkdir -p root/DEBIAN
  dpkg-query -s "$name" | awk '/^[^ ]/ { skip = /^(Status|Conffiles|Config-Version|Triggers-.*):/ } !skip' >root/DEBIAN/control
  while IFS= read -r path; do
    if [ -d "$path" ]; then mkdir -p "root$path"
    elif [ -e "$path" ]; then mkdir -p "root${path%/*}"; cp -a "$path" "root$path"; fi
  done <"$info/$name.list"
  for part in preinst postinst prerm postrm conffiles md5sums triggers; do
    [ ! -e "$info/$name.$part" ] || cp -p "$info/$name.$part" "root/DEBIAN/$part"
  done
  dpkg-deb --nocheck -Zgzip -z1 --build root "$name.deb"
  rm -r root
done
