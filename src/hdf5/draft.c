/* For two calls of Linux's, which other systems do without. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier): the C library's own name */
#define _GNU_SOURCE

#include "draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* Linux's kind of lock also keeps out the other writers of this process. */
#ifndef F_OFD_SETLK
#define F_OFD_SETLK F_SETLK
#endif

enum {
    MOST_LINKS = 40
};

static halo_status refuse(const hl_draft *draft, const char *cause)
{
    return HL_H5_FAIL(HALO_ERROR_FILE, "cannot write '%s': %s", draft->path, cause);
}

static halo_status require(const hl_draft *draft, bool success)
{
    return success ? HALO_OK : refuse(draft, strerror(errno));
}

/* Opens the folder that holds the target, so that a later change of directory does no harm. */
static halo_status find_target(hl_draft *draft)
{
    char path[HL_FILE_PATH_BYTES];
    memcpy(path, draft->path, sizeof path);
    for (int links = 0; links <= MOST_LINKS; links++) {
        char *slash = strrchr(path, '/');
        char *name = slash != NULL ? slash + 1 : path;
        snprintf(draft->target, sizeof draft->target, "%s", name);
        *name = '\0';
        const int folder =
            openat(draft->folder, slash != NULL ? path : ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        HL_H5_TRY(require(draft, folder >= 0));
        if (draft->folder >= 0) {
            close(draft->folder);
        }
        draft->folder = folder;
        const ssize_t length = readlinkat(folder, draft->target, path, sizeof path - 1);
        if (length < 0) {
            snprintf(draft->name, sizeof draft->name, "%s.draft", draft->target);
            return draft->target[0] != '\0' ? HALO_OK : refuse(draft, "it is not a file's name");
        }
        path[length] = '\0';
    }
    return refuse(draft, strerror(ELOOP));
}

/* A draft has a fixed name, so that those of killed programs do not pile up. Whoever holds its lock
 * owns it. A file system without locks cannot tell, and there we go on. */
static halo_status claim(hl_draft *draft)
{
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    struct stat opened;
    struct stat named;
    const bool is_locked =
        fcntl(draft->file, F_OFD_SETLK, &lock) != 0 && (errno == EAGAIN || errno == EACCES);
    if (is_locked || fstat(draft->file, &opened) != 0 ||
        fstatat(draft->folder, draft->name, &named, 0) != 0 || named.st_ino != opened.st_ino) {
        return refuse(draft, "another writer is saving to it");
    }
    draft->is_ours = true;
    return HALO_OK;
}

static halo_status create(hl_draft *draft, uint64_t size)
{
    struct stat old;
    const bool replaces = fstatat(draft->folder, draft->target, &old, 0) == 0;
    if (replaces && !S_ISREG(old.st_mode)) {
        return refuse(draft, "it is not a regular file");
    }
    HL_H5_TRY(require(draft, !replaces || faccessat(draft->folder, draft->target, W_OK, 0) == 0));
    const mode_t mode = replaces ? old.st_mode & 0777 : 0666;
    draft->file = openat(draft->folder, draft->name,
                         O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, mode);
    if (draft->file < 0) {
        return HL_H5_FAIL(HALO_ERROR_FILE, "cannot write '%s': %s, for its draft '%s'", draft->path,
                          strerror(errno), draft->name);
    }
    HL_H5_TRY(claim(draft));
    if (replaces) {
        /* Some file systems have no permissions to keep. */
        fchmod(draft->file, mode);
    }
    return require(draft,
                   ftruncate(draft->file, 0) == 0 && ftruncate(draft->file, (off_t)size) == 0);
}

halo_status hl_draft_open(hl_draft *draft, const char *path, uint64_t size, bool creates)
{
    *draft = (hl_draft){.is_open = true, .folder = AT_FDCWD, .file = -1};
    if (snprintf(draft->path, sizeof draft->path, "%s", path) >= (int)sizeof draft->path) {
        return HL_H5_FAIL(HALO_ERROR_FILE, "cannot write '%.80s...': its path is too long", path);
    }
    /* A write past this limit would end the program with a signal. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur) {
        return refuse(draft, strerror(EFBIG));
    }
    HL_H5_TRY(find_target(draft));
    if (creates) {
        return create(draft, size);
    }
    draft->file = openat(draft->folder, draft->name, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
    return draft->file < 0 && errno == ENOENT
               ? refuse(draft,
                        "the first process's draft is not there; all must see the same files")
               : require(draft, draft->file >= 0);
}

halo_status hl_draft_write(const hl_draft *draft, const void *data, uint64_t bytes, uint64_t offset)
{
    const char *next = data;
    while (bytes > 0) {
        const ssize_t written = pwrite(draft->file, next, (size_t)bytes, (off_t)offset);
        if (written > 0) {
            next += written;
            offset += (uint64_t)written;
            bytes -= (uint64_t)written;
        } else if (written == 0 || errno != EINTR) {
            return refuse(draft, strerror(written == 0 ? ENOSPC : errno));
        }
    }
    return HALO_OK;
}

void hl_draft_hasten(const hl_draft *draft)
{
#ifdef SYNC_FILE_RANGE_WRITE
    sync_file_range(draft->file, 0, 0, SYNC_FILE_RANGE_WRITE);
#else
    (void)draft;
#endif
}

halo_status hl_draft_sync(const hl_draft *draft)
{
    return require(draft, fsync(draft->file) == 0);
}

halo_status hl_draft_commit(hl_draft *draft)
{
    HL_H5_TRY(hl_draft_sync(draft));
    HL_H5_TRY(
        require(draft, renameat(draft->folder, draft->name, draft->folder, draft->target) == 0));
    draft->is_ours = false;
    /* Not every file system can sync a folder. */
    return require(draft, fsync(draft->folder) == 0 || errno == EINVAL || errno == ENOTSUP);
}

void hl_draft_close(hl_draft *draft)
{
    if (draft->is_ours) {
        unlinkat(draft->folder, draft->name, 0);
    }
    if (draft->is_open && draft->file >= 0) {
        close(draft->file);
    }
    if (draft->is_open && draft->folder >= 0) {
        close(draft->folder);
    }
    draft->is_open = draft->is_ours = false;
}
