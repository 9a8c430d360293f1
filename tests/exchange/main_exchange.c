#include "groups.h"
#include "user_work.h"

/* An argument picks tests by name, with * and ? as wildcards. */
int main(int argc, char **argv)
{
    cmocka_set_test_filter(argc > 1 ? argv[1] : NULL);
    const int failed = test_known_faults() + test_ordering() + test_random_plans();
    release_all_contexts(NULL);
    return failed > 0;
}
