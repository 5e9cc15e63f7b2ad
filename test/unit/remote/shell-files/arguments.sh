# Prints "first", its arguments and its input.
. ./print.sh
print_words first "$@"
cat
