#include "launcher.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNAL_BASE = 128
};

static int spawn(char *const *arguments, const sigset_t *mask, pid_t *child)
{
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    const int error = posix_spawnp(child, arguments[0], NULL, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    return error;
}

int child_run(char *const *arguments, int *wait_status)
{
    static const int awaited[] = {SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT,
                                  SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};
    sigset_t signals;
    sigset_t original;
    sigemptyset(&signals);
    for (size_t i = 0; i < sizeof awaited / sizeof *awaited; i++) {
        sigaddset(&signals, awaited[i]);
    }
    signal(SIGCHLD, SIG_DFL); /* if it is ignored, there is no status to collect */
    sigprocmask(SIG_BLOCK, &signals, &original);

    pid_t child = 0;
    const int error = spawn(arguments, &original, &child);
    if (error != 0) {
        fprintf(stderr, "halo-check: cannot run %s: %s\n", arguments[0], strerror(error));
        return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    }
    while (waitpid(child, wait_status, WNOHANG) == 0) {
        siginfo_t info;
        const int number = sigwaitinfo(&signals, &info);
        if (number < 0 || number == SIGCHLD) {
            continue;
        }
        /* The terminal sends its keys to the whole process group, so the child has them. */
        const bool from_keyboard =
            info.si_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT);
        if (!from_keyboard) {
            kill(child, number);
        }
    }
    return 0;
}

int child_imitate(int wait_status)
{
    if (!WIFSIGNALED(wait_status)) {
        return WEXITSTATUS(wait_status);
    }
    const int number = WTERMSIG(wait_status);
    const struct rlimit no_core = {0, 0}; /* it would overwrite the program's */
    setrlimit(RLIMIT_CORE, &no_core);
    signal(number, SIG_DFL);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    return EXIT_SIGNAL_BASE + number;
}
