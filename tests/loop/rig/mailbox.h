/* A halo_bridge between threads. It allocates nothing, and notes each breach of the contract. */
#ifndef HALO_TEST_MAILBOX_H
#define HALO_TEST_MAILBOX_H

#include <pthread.h>

#include "support.h"

enum {
    MAX_LETTERS = 256,
    MAX_LETTER_BYTES = 1 << 14,
    MAX_SUM_VALUES = 1024,
    MAX_NOTES = 1024
};

typedef struct letter {
    halo_message address;
    uint64_t serial; /* 0 for a free slot */
    unsigned char data[MAX_LETTER_BYTES];
} letter;

typedef struct mailbox {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    uint32_t process_count;
    uint64_t letters_posted;
    letter letters[MAX_LETTERS];
    uint64_t addends; /* calls of `sum` so far */
    uint64_t sums[2][MAX_SUM_VALUES];
} mailbox;

/* One process's end of a mailbox. */
typedef struct mail_client {
    mailbox *box;
    halo_bridge bridge;
    pthread_t thread;
    uint64_t calls;        /* of the callbacks that can fail */
    uint64_t failing_call; /* counted from 1; 0 for none */
    int64_t open_messages;
    uint32_t releases;
    const char *breach;    /* NULL while the library keeps the contract */
    char notes[MAX_NOTES]; /* "start 0>1#0 in;" and so on, for as many as fit */
} mail_client;

/* What halo_last_error() holds after `failing_call`. */
#define MAILBOX_FAILURE "the postman is ill"

mailbox *mailbox_new(uint32_t process_count);
void mailbox_empty(mailbox *box);
void mailbox_free(mailbox *box);
/* Prepares `client` and its bridge, for use on the calling thread. */
void mailbox_join(mailbox *box, uint32_t process, mail_client *client);
/* Fails the test after a breach, or unless all is closed and `release` was called so often. */
void assert_contract_kept(const mail_client *client, uint32_t releases);

#endif
