/* Runs code in a child process, which shows through a pipe that it is still at work. */
#include "info.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static int progress_pipe[2];

static void require(bool succeeded, const char *function)
{
    if (!succeeded) {
        fail("%s failed: %s", function, strerror(errno));
    }
}

void *allocate_shared(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(memory != MAP_FAILED, "mmap");
    return memory;
}

void show_progress(void)
{
    require(write(progress_pipe[1], "", 1) == 1, "write");
}

/* Returns false if time ran out before the child closed its end of the pipe, by ending. */
static bool await_end(double patience, double deadline)
{
    struct pollfd signs = {.fd = progress_pipe[0], .events = POLLIN};
    char sign = 0;
    do {
        const double left = deadline - seconds_now();
        if (left <= 0 ||
            poll(&signs, 1, 1 + (int)(1e3 * (left < patience ? left : patience))) == 0) {
            return false;
        }
    } while (read(signs.fd, &sign, 1) > 0);
    return true;
}

const char *run_worker(void (*work)(void), double patience, double deadline)
{
    flush_output();
    signal(SIGCHLD, SIG_DFL); /* If it were ignored, the child's status would be lost. */
    require(pipe(progress_pipe) == 0, "pipe");
    const pid_t child = fork();
    require(child >= 0, "fork");
    if (child == 0) {
        close(progress_pipe[0]);
        fcntl(progress_pipe[1], F_SETFD, FD_CLOEXEC);
        work();
        flush_output();
        exit(EXIT_SUCCESS);
    }
    close(progress_pipe[1]);
    static char ending[96];
    int status = 0;
    const bool ended = await_end(patience, deadline);
    if (!ended) {
        snprintf(ending, sizeof ending,
                 seconds_now() < deadline ? "hung for %.0f s" : "stopped at the time limit",
                 patience);
        /* A process that is stuck in a driver may never die, so it gets only a moment. */
        kill(child, SIGKILL);
        await_end(1, seconds_now() + 1);
        waitpid(child, NULL, WNOHANG);
    } else {
        require(waitpid(child, &status, 0) == child, "waitpid");
        if (WIFSIGNALED(status)) {
            snprintf(ending, sizeof ending, "crashed (%s)", strsignal(WTERMSIG(status)));
        } else {
            snprintf(ending, sizeof ending, "exited with status %d", WEXITSTATUS(status));
        }
    }
    close(progress_pipe[0]);
    return ended && status == 0 ? NULL : ending;
}
