// NF4 with another table.
#include formats/nf4
