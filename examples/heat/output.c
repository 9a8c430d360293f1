/* The team writes a draft beside the output file, and renames it once it is whole. */
#include "heat.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char target[PATH_MAX];     /* The output, with links followed. */
static char draft[PATH_MAX + 32]; /* Empty unless there is one. */

static void remove_draft(void)
{
    if (draft[0] != '\0') {
        unlink(draft);
        draft[0] = '\0';
    }
}

static void require(bool success, const char *path)
{
    if (!success) {
        const int cause = errno;
        remove_draft();
        example_fail("cannot write '%s': %s", path, strerror(cause));
    }
}

/* Whether `path` is a device such as /dev/null, which must be written and never replaced. */
static bool is_device(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        require(errno == ENOENT && path[0] != '\0', path);
        return false;
    }
    if (!S_ISREG(status.st_mode) && !S_ISCHR(status.st_mode) && !S_ISBLK(status.st_mode)) {
        example_fail("cannot write '%s': it is not a file", path);
    }
    require(access(path, W_OK) == 0, path);
    return !S_ISREG(status.st_mode);
}

static int open_draft(const char *path, uint64_t number, int flags)
{
    if (realpath(path, target) == NULL) {
        snprintf(target, sizeof target, "%s", path);
    }
    char name[sizeof draft];
    snprintf(name, sizeof name, "%s.%" PRIu64 ".part", target, number);
    const int file = open(name, O_WRONLY | flags, 0666);
    require(file >= 0, path);
    memcpy(draft, name, sizeof draft);
    return file;
}

void heat_check_output(const char *path, uint32_t process)
{
    if (!is_device(path)) {
        /* Processes on different hosts can have one id. */
        close(open_draft(path, (uint64_t)getpid() * HALO_MAX_PARTS + process, O_CREAT | O_EXCL));
        remove_draft();
    }
}

int heat_begin_output(const heat_team *team, const char *path)
{
    if (is_device(path)) {
        const int device = open(path, O_WRONLY);
        require(device >= 0, path);
        return device;
    }
    atexit(remove_draft);
    uint64_t number = team->process == 0 ? (uint64_t)getpid() : 0;
    const int created = team->process == 0 ? open_draft(path, number, O_CREAT | O_EXCL) : -1;
    team->sum(&number, 1);
    return team->process == 0 ? created : open_draft(path, number, 0);
}

void heat_end_output(const heat_team *team, const char *path, int file)
{
    require(close(file) == 0, path);
    uint64_t barrier = 0;
    team->sum(&barrier, 1);
    if (team->process == 0 && draft[0] != '\0') {
        struct stat old;
        require(stat(target, &old) != 0 || chmod(draft, old.st_mode & 0777) == 0, path);
        require(rename(draft, target) == 0, path);
    }
    draft[0] = '\0';
}
