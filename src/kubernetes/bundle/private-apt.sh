# Gives the current folder an apt of its own, with the host's sources but for those under the URLs. Arguments: CONFIG URL...
chmod 755 .
mkdir -m 700 sources
mkdir -p lists/partial packages/partial
: >status
printf %s "$1" >apt.conf
printf '#clear APT::Update::%s;\n' Pre-Invoke Post-Invoke Post-Invoke-Success >no-hooks.conf
shift
printf '%s\n' "$@" >sources/roots
for file in /etc/apt/sources.list /etc/apt/sources.list.d/*; do
  [ -f "$file" ] || continue
  case $file in
    *.list) grep -vF -f sources/roots "$file" >>sources/host.list || [ $? = 1 ]; echo >>sources/host.list ;;
    *.sources) grep -qF -f sources/roots "$file" || cp "$file" "sources/host-${file##*/}" ;;
  esac
done
rm sources/roots
