t() { name=$1; shift; if "$@"; then echo "PASS $name"; else echo "FAIL $name"; code=1; fi; }
t present test -f answer
t answer grep -qx 42 answer
exit ${code:-0}
