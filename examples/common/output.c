/* How the examples write files. Links are followed. A regular file is written as a draft beside
 * its place, and replaced only once that is whole. A FIFO or a device is written as it is. */
#include "example.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#define REQUIRE_WRITE(success) REQUIRE(success, "cannot write '%s': %s", given, strerror(errno))

/* Where a path leads once its links are followed, also if no file is there yet. */
typedef struct place {
    char path[2 * PATH_MAX];
    int folder_length;
    struct stat folder;
} place;

static const char *given; /* The path as the user wrote it. */
static struct stat old;   /* What is there. Its mode is 0 if nothing is. */
static place target;
static char draft[sizeof target.path + 32];
static FILE *file;
static volatile sig_atomic_t has_draft, defers;
volatile sig_atomic_t example_noted_signal;

static place follow_links(const char *path)
{
    const int most_links = 40;
    place end = {.folder_length = 0};
    char text[PATH_MAX + 2];
    ssize_t length = (ssize_t)strlen(path);
    for (int i = 0; i <= most_links && length > 0; i++) {
        const int kept = path[0] == '/' ? 0 : end.folder_length;
        snprintf(end.path + kept, sizeof end.path - (size_t)kept, "%.*s", (int)length, path);
        const char *slash = strrchr(end.path, '/');
        end.folder_length = slash != NULL ? (int)(slash + 1 - end.path) : 0;
        length = readlink(end.path, text, sizeof text);
        path = text;
    }
    snprintf(text, sizeof text, "%.*s.", end.folder_length, end.path);
    stat(text, &end.folder);
    return end;
}

/* Looks at what `path` leads to, and returns whether writing it takes a draft. */
static bool inspect(const char *path)
{
    given = path;
    target = follow_links(path);
    old.st_mode = 0;
    REQUIRE_WRITE(stat(path, &old) == 0 ? access(path, W_OK) == 0 : errno == ENOENT && *path);
    REQUIRE(!S_ISDIR(old.st_mode), "cannot write '%s': it is not a file", path);
    return old.st_mode == 0 || S_ISREG(old.st_mode);
}

/* A draft stays private until it takes the permissions of the file that it replaces. */
static int open_output(const char *path, int flags)
{
    if (!inspect(path)) {
        return open(path, O_WRONLY | O_NOCTTY | flags);
    }
    int created;
    long number = getpid();
    do {
        snprintf(draft, sizeof draft, "%.*sdraft.%ld.part", target.folder_length, target.path,
                 ++number);
        created = open(draft, O_WRONLY | O_CREAT | O_EXCL, old.st_mode != 0 ? 0600 : 0666);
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
    /* A FIFO's reader would take a trial for an empty output. */
    if (inspect(path) || !S_ISFIFO(old.st_mode)) {
        const int trial = open_output(path, O_NONBLOCK);
        REQUIRE_WRITE(trial >= 0 && close(trial) == 0);
        example_drop_output();
    }
}

bool example_would_replace(const char *path, const char *other)
{
    const place end = follow_links(other);
    return inspect(path) && target.folder.st_dev == end.folder.st_dev &&
           target.folder.st_ino == end.folder.st_ino &&
           strcmp(target.path + target.folder_length, end.path + end.folder_length) == 0;
}

static void on_signal(int number)
{
    example_noted_signal = number;
    if (!defers || number == SIGHUP) {
        example_drop_output();
        signal(number, SIG_DFL);
        raise(number);
    }
}

void example_watch_signals(bool defer)
{
    const int fatal[] = {SIGHUP, SIGINT, SIGTERM};
    defers = defer;
    for (uint32_t i = 0; i < COUNT_OF(fatal); i++) {
        struct sigaction before, ours = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
        sigaction(fatal[i], NULL, &before);
        if (before.sa_handler != SIG_IGN || (defer && fatal[i] != SIGHUP)) {
            sigaction(fatal[i], &ours, NULL);
        }
    }
}

FILE *example_begin_output(const char *path)
{
    example_watch_signals(false);
    /* A closed pipe or a limit on files becomes a plain error. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    const int opened = open_output(path, 0);
    REQUIRE_WRITE(opened >= 0 && (file = fdopen(opened, "wb")) != NULL);
    return file;
}

void example_end_output(void)
{
    REQUIRE_WRITE(!ferror(file) && fflush(file) == 0);
    if (S_ISREG(old.st_mode)) {
        /* Only root may give a file away. */
        REQUIRE_WRITE(fchown(fileno(file), old.st_uid, old.st_gid) == 0 || errno == EPERM ||
                      errno == EINVAL);
        REQUIRE_WRITE(fchmod(fileno(file), old.st_mode & 0777) == 0);
    }
    /* Some file systems report a full disk no sooner than here. */
    REQUIRE_WRITE((!has_draft || fsync(fileno(file)) == 0) && fclose(file) == 0);
    REQUIRE_WRITE(!has_draft || rename(draft, target.path) == 0);
    has_draft = false;
}
