# Prints each argument, and a NUL after it.
print_words() { printf '%s\0' "$@"; }
