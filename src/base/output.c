/* NOLINTNEXTLINE(bugprone-reserved-identifier): the standard's own name */
#define _POSIX_C_SOURCE 200809L

#include "base/output.h"

#include "base/arithmetic.h"
#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_LINKS = 40
};

/* A pipe with no reader, or a file past its size limit, also raises a signal that would end the
 * program. So those signals are blocked during the write, and the one that it raised is taken. */
static int write_all(int descriptor, const char *data, size_t size)
{
    sigset_t signals;
    sigset_t before;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    sigaddset(&signals, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &signals, &before);
    int error = 0;
    for (size_t done = 0; done < size && (error == 0 || error == EINTR);) {
        const ssize_t written = write(descriptor, data + done, size - done);
        error = written > 0 ? 0 : written < 0 ? errno : ENOSPC;
        done += written > 0 ? (size_t)written : 0;
    }
    sigset_t pending;
    int raised = error == EPIPE ? SIGPIPE : SIGXFSZ;
    if (error != 0 && sigpending(&pending) == 0 && sigismember(&pending, raised)) {
        sigwait(&signals, &raised);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

/* Writes `data` and the ending after the first output->size bytes of a regular file. */
static int write_tail(const hl_output *output, int descriptor, const char *data, size_t size)
{
    const int error =
        lseek(descriptor, output->size, SEEK_SET) < 0 ? errno : write_all(descriptor, data, size);
    return error != 0 ? error : write_all(descriptor, output->ending, strlen(output->ending));
}

/* Unlike realpath, this also follows a link to a file that does not exist yet. */
static int resolve(char *target, const char *path)
{
    char link[HL_PATH_CAPACITY];
    if (path[0] != '/') {
        if (getcwd(target, HL_PATH_CAPACITY - 1) == NULL) {
            return errno;
        }
        memcpy(target + strlen(target), "/", 2);
    }
    for (int i = 0; i <= MOST_LINKS; i++, path = link) {
        char *name = path[0] == '/' ? target : strrchr(target, '/') + 1;
        if (strlen(path) >= (size_t)(target + HL_PATH_CAPACITY - name)) {
            return ENAMETOOLONG;
        }
        memcpy(name, path, strlen(path) + 1);
        const ssize_t length = readlink(target, link, sizeof link - 1);
        if (length < 0) {
            return 0;
        }
        link[length] = '\0';
    }
    return ELOOP;
}

/* Writes a draft beside the target. It takes the target's place if `keep`, and else is removed. */
static int write_draft(hl_output *output, const char *data, size_t size, bool keep)
{
    char draft[HL_PATH_CAPACITY + 32];
    snprintf(draft, sizeof draft, "%s.%" PRIx64 ".part", output->target,
             hl_hash((uint64_t)hl_nanoseconds(), (uintptr_t)output));
    struct stat old;
    const bool replaces = stat(output->target, &old) == 0;
    const mode_t mode = replaces ? old.st_mode & 0777 : 0666;
    const int descriptor = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor < 0) {
        return errno;
    }
    if (replaces) {
        /* This undoes the umask. It fails on file systems that have no permissions to keep. */
        fchmod(descriptor, mode);
    }
    int error = write_tail(output, descriptor, data, size);
    if (error == 0 && (fsync(descriptor) != 0 || (keep && rename(draft, output->target) != 0))) {
        error = errno;
    }
    if (error == 0 && keep) {
        output->descriptor = descriptor;
    } else {
        close(descriptor);
        unlink(draft);
    }
    return error;
}

int hl_output_open(hl_output *output, const char *path)
{
    *output = (hl_output){.descriptor = -1, .ending = ""};
    struct stat found;
    if (stat(path, &found) == 0 && !S_ISREG(found.st_mode)) {
        /* A directory is refused here too, with EISDIR. */
        output->is_stream = true;
        output->descriptor = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
        return output->descriptor < 0 ? errno : 0;
    }
    const int error = resolve(output->target, path);
    return error != 0 ? error : write_draft(output, "\n", 1, false);
}

int hl_output_append(hl_output *output, const char *data, size_t size)
{
    int error = 0;
    if (output->is_stream) {
        error = write_all(output->descriptor, data, size);
    } else if (output->descriptor < 0) {
        error = write_draft(output, data, size, true);
    } else {
        error = write_tail(output, output->descriptor, data, size);
        /* The old ending goes back where it was, which takes no new room on the disk. */
        const int64_t old_size = output->size + (int64_t)strlen(output->ending);
        if (error != 0 && ftruncate(output->descriptor, old_size) == 0) {
            write_tail(output, output->descriptor, "", 0);
        }
    }
    output->size += error == 0 ? (int64_t)size : 0;
    return error;
}

void hl_output_close(hl_output *output)
{
    if (output->descriptor >= 0) {
        if (output->is_stream) {
            write_all(output->descriptor, output->ending, strlen(output->ending));
        }
        close(output->descriptor);
    }
}
