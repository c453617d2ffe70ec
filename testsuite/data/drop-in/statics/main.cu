// Two files of one name have static kernels and variables of the same names.
#include "check.h"
int run1(), run2();

int main() {
    EXPECT_EQ(run1(), 1118);
    EXPECT_EQ(run2(), 2235);
    puts("ok");
}
