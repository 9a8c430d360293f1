#include "output.h"

#include "example.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_LINKS = 40
};

static const char *given;     /* The path as the user wrote it. */
static char target[PATH_MAX]; /* The same, with links followed. */
static char draft[PATH_MAX + 32];
static volatile sig_atomic_t has_draft;
static bool joined;
static int file = -1;

static void require(bool success)
{
    if (!success) {
        example_fail("cannot write '%s': %s", given, strerror(errno));
    }
}

void example_drop_output(void)
{
    if (has_draft) {
        unlink(draft);
        has_draft = false;
    }
}

static void drop_and_die(int number)
{
    example_drop_output();
    raise(number);
}

/* An interrupt must leave no draft. A closed pipe or a limit on files becomes a plain error. */
static void watch_signals(void)
{
    const int fatal[] = {SIGHUP, SIGINT, SIGTERM};
    const struct sigaction drop = {.sa_handler = drop_and_die, .sa_flags = (int)SA_RESETHAND};
    for (uint32_t i = 0; i < COUNT_OF(fatal); i++) {
        struct sigaction old;
        if (sigaction(fatal[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN) {
            sigaction(fatal[i], &drop, NULL);
        }
    }
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

/* Returns the type and permissions of what `path` leads to, or 0 if nothing is there yet. */
static mode_t inspect(const char *path)
{
    struct stat status;
    given = path;
    if (stat(path, &status) != 0) {
        require(errno == ENOENT && path[0] != '\0');
        return 0;
    }
    if (S_ISDIR(status.st_mode)) {
        example_fail("cannot write '%s': it is not a file", path);
    }
    require(access(path, W_OK) == 0);
    return status.st_mode;
}

static size_t folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash != NULL ? (size_t)(slash + 1 - path) : 0;
}

/* Unlike realpath, this also follows a link to a file that does not exist yet. */
static void follow_links(void)
{
    char link[PATH_MAX];
    snprintf(target, sizeof target, "%s", given);
    for (int i = 0; i < MOST_LINKS; i++) {
        const ssize_t length = readlink(target, link, sizeof link);
        if (length <= 0) {
            return;
        }
        const size_t kept = link[0] == '/' ? 0 : folder_length(target);
        errno = ENAMETOOLONG;
        require(kept + (size_t)length < sizeof target);
        memcpy(target + kept, link, (size_t)length);
        target[kept + (size_t)length] = '\0';
    }
}

static void open_draft(uint64_t number, int flags, mode_t permissions)
{
    follow_links();
    snprintf(draft, sizeof draft, "%.*sdraft.%" PRIu64 ".part", (int)folder_length(target), target,
             number);
    file = open(draft, O_WRONLY | flags, permissions);
    has_draft = file >= 0;
}

/* A draft stays private until it takes the permissions of the file that it replaces. */
static uint64_t create_draft(mode_t old)
{
    uint64_t number = (uint64_t)getpid();
    do {
        open_draft(++number, O_CREAT | O_EXCL, old != 0 ? 0600 : 0666);
    } while (file < 0 && errno == EEXIST);
    return number;
}

static bool needs_draft(mode_t old)
{
    return old == 0 || S_ISREG(old);
}

void example_check_output(const char *path)
{
    const mode_t old = inspect(path);
    if (S_ISFIFO(old)) {
        return; /* Its reader would take a trial for an empty output. */
    }
    if (needs_draft(old)) {
        create_draft(old);
    } else {
        file = open(path, O_WRONLY | O_NOCTTY | O_NONBLOCK);
    }
    require(file >= 0);
    close(file);
    example_drop_output();
}

/* Spells `path` without links or dots, also if no file is there yet. Returns whether its folder
 * exists. */
static bool find_place(const char *path, char place[2 * PATH_MAX])
{
    given = path;
    follow_links();
    const size_t length = folder_length(target);
    char folder[PATH_MAX + 1];
    snprintf(folder, sizeof folder, "%.*s.", (int)length, target);
    if (realpath(folder, place) == NULL) {
        return false;
    }
    snprintf(place + strlen(place), PATH_MAX + 1, "/%s", target + length);
    return true;
}

void example_check_apart(const char *option, const char *path, const char *other_option,
                         const char *other_path)
{
    char place[2 * PATH_MAX], other_place[2 * PATH_MAX];
    if (path != NULL && other_path != NULL && find_place(path, place) &&
        find_place(other_path, other_place) && strcmp(place, other_place) == 0 &&
        needs_draft(inspect(path))) {
        example_fail("%s would replace '%s', the file of %s", option, other_path, other_option);
    }
}

uint64_t example_begin_output(const char *path)
{
    const mode_t old = inspect(path);
    uint64_t number = 0;
    watch_signals();
    joined = false;
    if (needs_draft(old)) {
        number = create_draft(old);
    } else {
        file = open(path, O_WRONLY | O_NOCTTY);
    }
    require(file >= 0);
    return number;
}

void example_join_output(const char *path, uint64_t draft_number)
{
    watch_signals();
    given = path;
    joined = true;
    open_draft(draft_number, 0, 0);
    require(file >= 0);
}

void example_write_output(const void *data, size_t bytes, uint64_t offset)
{
    for (size_t done = 0; done < bytes;) {
        const char *rest = (const char *)data + done;
        errno = ENOSPC; /* A device may take no bytes, and name no cause. */
        const ssize_t moved = has_draft ? pwrite(file, rest, bytes - done, (off_t)(offset + done))
                                        : write(file, rest, bytes - done);
        require(moved > 0 || errno == EINTR);
        done += moved > 0 ? (size_t)moved : 0;
    }
}

void example_end_output(void)
{
    const bool replaces = has_draft && !joined;
    struct stat old;
    if (replaces && stat(target, &old) == 0) {
        /* Only root may give a file away. */
        require(fchown(file, old.st_uid, old.st_gid) == 0 || errno == EPERM || errno == EINVAL);
        require(fchmod(file, old.st_mode & 0777) == 0);
    }
    /* Some file systems report a full disk no sooner than here. */
    require(!has_draft || fsync(file) == 0);
    require(close(file) == 0);
    require(!replaces || rename(draft, target) == 0);
    has_draft = false;
}
