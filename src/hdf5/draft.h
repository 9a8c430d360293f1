/* A file in the making. It lies beside its place under a name of its own, and takes that place once
 * it is whole and on the disk. One process creates it, and others may join in the writing. */
#ifndef LIBHALO_HDF5_DRAFT_H
#define LIBHALO_HDF5_DRAFT_H

#include "failure.h"

enum {
    HL_FILE_PATH_BYTES = 4096
};

/* It starts as zeros. */
typedef struct {
    bool is_open, is_ours; /* ours to remove */
    int folder, file;
    char path[HL_FILE_PATH_BYTES];      /* as the user gave it */
    char name[HL_FILE_PATH_BYTES + 16]; /* of the draft, in the folder */
    char target[HL_FILE_PATH_BYTES];    /* the name that it will take there */
} hl_draft;

/* Symbolic links are followed. Close the draft even if this fails. */
halo_status hl_draft_open(hl_draft *draft, const char *path, uint64_t size, bool creates);
halo_status hl_draft_write(const hl_draft *draft, const void *data, uint64_t bytes,
                           uint64_t offset);

/* Has the disk start on what is written so far, or waits until that is on it. */
void hl_draft_hasten(const hl_draft *draft);
halo_status hl_draft_sync(const hl_draft *draft);

/* For the creator: syncs the draft, and puts it in its place. */
halo_status hl_draft_commit(hl_draft *draft);

/* Removes the draft unless it was committed. */
void hl_draft_close(hl_draft *draft);

#endif
