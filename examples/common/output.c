/* How the examples write files. Symbolic links are followed. A regular file is written as a draft
 * beside its place, and replaced only once that is whole. A FIFO or a device is written as it is.
 */
#include "example.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const int MOST_LINKS = 40;

/* Where a path leads once its links are followed, also if no file is there yet. */
typedef struct place {
    char path[2 * PATH_MAX];
    int folder_length;
} place;

static const char *given; /* The path as the user wrote it. */
static place target;
static char draft[sizeof target.path + 32];
static volatile sig_atomic_t has_draft;
static FILE *file;

static void require(bool success)
{
    REQUIRE(success, "cannot write '%s': %s", given, strerror(errno));
}

static place follow_links(const char *path)
{
    place end = {.folder_length = 0};
    char link[PATH_MAX];
    ssize_t length = (ssize_t)strlen(path);
    for (int i = 0; i <= MOST_LINKS && length > 0; i++) {
        const int kept = path[0] == '/' ? 0 : end.folder_length;
        snprintf(end.path + kept, sizeof end.path - (size_t)kept, "%.*s", (int)length, path);
        const char *slash = strrchr(end.path, '/');
        end.folder_length = slash != NULL ? (int)(slash + 1 - end.path) : 0;
        length = readlink(end.path, link, sizeof link);
        path = link;
    }
    return end;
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
    REQUIRE(!S_ISDIR(status.st_mode), "cannot write '%s': it is not a file", path);
    require(access(path, W_OK) == 0);
    return status.st_mode;
}

static bool needs_draft(mode_t old)
{
    return old == 0 || S_ISREG(old);
}

/* A draft stays private until it takes the permissions of the file that it replaces. */
static int open_output(mode_t old, int flags)
{
    if (!needs_draft(old)) {
        return open(given, O_WRONLY | O_NOCTTY | flags);
    }
    int created;
    long number = getpid();
    target = follow_links(given);
    do {
        snprintf(draft, sizeof draft, "%.*sdraft.%ld.part", target.folder_length, target.path,
                 ++number);
        created = open(draft, O_WRONLY | O_CREAT | O_EXCL, old != 0 ? 0600 : 0666);
    } while (created < 0 && errno == EEXIST);
    has_draft = created >= 0;
    return created;
}

void example_drop_output(void)
{
    if (has_draft) {
        unlink(draft);
        has_draft = false;
    }
}

void example_check_output(const char *path)
{
    const mode_t old = inspect(path);
    if (!S_ISFIFO(old)) { /* Its reader would take a trial for an empty output. */
        const int trial = open_output(old, O_NONBLOCK);
        require(trial >= 0 && close(trial) == 0);
        example_drop_output();
    }
}

static bool stat_folder(place end, struct stat *status)
{
    end.path[end.folder_length] = '\0';
    return stat(end.folder_length > 0 ? end.path : ".", status) == 0;
}

bool example_would_replace(const char *path, const char *other)
{
    const place a = follow_links(path), b = follow_links(other);
    struct stat a_folder, b_folder;
    return strcmp(a.path + a.folder_length, b.path + b.folder_length) == 0 &&
           stat_folder(a, &a_folder) && stat_folder(b, &b_folder) &&
           a_folder.st_dev == b_folder.st_dev && a_folder.st_ino == b_folder.st_ino &&
           needs_draft(inspect(path));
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

FILE *example_begin_output(const char *path)
{
    watch_signals();
    const int opened = open_output(inspect(path), 0);
    file = opened >= 0 ? fdopen(opened, "wb") : NULL;
    require(file != NULL);
    return file;
}

void example_end_output(void)
{
    require(!ferror(file) && fflush(file) == 0);
    struct stat old;
    if (has_draft && stat(target.path, &old) == 0) {
        /* Only root may give a file away. */
        require(fchown(fileno(file), old.st_uid, old.st_gid) == 0 || errno == EPERM ||
                errno == EINVAL);
        require(fchmod(fileno(file), old.st_mode & 0777) == 0);
    }
    /* Some file systems report a full disk no sooner than here. */
    require(!has_draft || fsync(fileno(file)) == 0);
    require(fclose(file) == 0);
    require(!has_draft || rename(draft, target.path) == 0);
    has_draft = false;
}
