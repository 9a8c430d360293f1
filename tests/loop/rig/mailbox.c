#include "mailbox.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    PATIENCE_SECONDS = 120
};

/* What a message's `state` points to. */
static char idle, started;

static void require(mail_client *client, bool kept, const char *promise)
{
    if (!kept && client->breach == NULL) {
        client->breach = promise;
    }
}

static halo_status enter(mail_client *client)
{
    require(client, pthread_equal(client->thread, pthread_self()), "a call from another thread");
    require(client, client->releases == 0, "a call after release");
    if (++client->calls == client->failing_call) {
        return halo_set_error(HALO_ERROR_REMOTE, MAILBOX_FAILURE);
    }
    return HALO_OK;
}

static void note(mail_client *client, const char *callback, const halo_message *message)
{
    const size_t used = strlen(client->notes);
    snprintf(client->notes + used, MAX_NOTES - used, "%s %u>%u#%u %s;", callback, message->from,
             message->to, message->index, message->outgoing ? "out" : "in");
}

/* Turns a deadlock into a failure. The lock is held. */
static halo_status await_change(mailbox *box)
{
    const struct timespec deadline = {time(NULL) + PATIENCE_SECONDS, 0};
    if (pthread_cond_timedwait(&box->changed, &box->lock, &deadline) != 0) {
        return halo_set_error(HALO_ERROR_REMOTE, "the other process never answered");
    }
    return HALO_OK;
}

static halo_status open_message(void *user, halo_message *message)
{
    mail_client *client = user;
    const halo_status status = enter(client);
    require(client, message->state == NULL, "a message opened twice");
    if (status == HALO_OK) {
        message->state = &idle;
        client->open_messages++;
    }
    return status;
}

static halo_status post(mailbox *box, const halo_message *message)
{
    pthread_mutex_lock(&box->lock);
    letter *slot = box->letters;
    while (slot < box->letters + MAX_LETTERS && slot->serial != 0) {
        slot++;
    }
    const bool fits = slot < box->letters + MAX_LETTERS && message->bytes <= MAX_LETTER_BYTES;
    if (fits) {
        slot->address = *message;
        slot->serial = ++box->letters_posted;
        memcpy(slot->data, message->data, message->bytes);
        pthread_cond_broadcast(&box->changed);
    }
    pthread_mutex_unlock(&box->lock);
    return fits ? HALO_OK : halo_set_error(HALO_ERROR_REMOTE, "the mailbox is full");
}

static halo_status start_message(void *user, halo_message *message)
{
    mail_client *client = user;
    halo_status status = enter(client);
    require(client, message->state == &idle, "a message started twice, or never opened");
    note(client, "start", message);
    if (status == HALO_OK && message->outgoing) {
        status = post(client->box, message);
    }
    if (status == HALO_OK) {
        /* The memory is ours now, so spoiling it shows a library that still uses it. */
        memset(message->data, 0xee, message->bytes);
        message->state = &started;
    }
    return status;
}

static letter *oldest_letter_for(mailbox *box, const halo_message *message)
{
    letter *oldest = NULL;
    for (letter *slot = box->letters; slot < box->letters + MAX_LETTERS; slot++) {
        const halo_message *address = &slot->address;
        if (slot->serial != 0 && address->channel == message->channel &&
            address->from == message->from && address->to == message->to &&
            address->index == message->index && (oldest == NULL || slot->serial < oldest->serial)) {
            oldest = slot;
        }
    }
    return oldest;
}

static halo_status collect(mail_client *client, const halo_message *message)
{
    mailbox *box = client->box;
    halo_status status = HALO_OK;
    pthread_mutex_lock(&box->lock);
    letter *found = oldest_letter_for(box, message);
    while (found == NULL && status == HALO_OK) {
        status = await_change(box);
        found = oldest_letter_for(box, message);
    }
    if (found != NULL) {
        require(client, found->address.bytes == message->bytes, "ends of different sizes");
        require(client, found->address.process == client->bridge.process, "a wrong process");
        memcpy(message->data, found->data, message->bytes);
        found->serial = 0;
    }
    pthread_mutex_unlock(&box->lock);
    return status;
}

static halo_status wait_for_message(void *user, halo_message *message)
{
    mail_client *client = user;
    const halo_status status = enter(client);
    require(client, message->state == &started, "a wait without a start");
    note(client, "wait", message);
    message->state = &idle;
    return status != HALO_OK || message->outgoing ? status : collect(client, message);
}

static void close_message(void *user, halo_message *message)
{
    mail_client *client = user;
    require(client, message->state != NULL, "a message closed twice, or never opened");
    message->state = NULL;
    client->open_messages--;
}

/* Rounds alternate between two tables, so that one may begin while the last is still being read. */
static halo_status sum_values(void *user, uint64_t *values, uint32_t count)
{
    mail_client *client = user;
    mailbox *box = client->box;
    halo_status status = enter(client);
    if (status != HALO_OK || count > MAX_SUM_VALUES) {
        return status != HALO_OK ? status : halo_set_error(HALO_ERROR_LIMIT, "too many to sum");
    }
    pthread_mutex_lock(&box->lock);
    const uint64_t round = box->addends / box->process_count;
    const bool first = box->addends++ % box->process_count == 0;
    uint64_t *sums = box->sums[round % 2];
    for (uint32_t i = 0; i < count; i++) {
        sums[i] = values[i] + (first ? 0 : sums[i]);
    }
    pthread_cond_broadcast(&box->changed);
    while (box->addends / box->process_count == round && status == HALO_OK) {
        status = await_change(box);
    }
    memcpy(values, sums, count * sizeof(*values));
    pthread_mutex_unlock(&box->lock);
    return status;
}

static void release_client(void *user)
{
    mail_client *client = user;
    require(client, client->open_messages == 0, "a release with messages open");
    client->releases++;
}

mailbox *mailbox_new(uint32_t process_count)
{
    mailbox *box = allocate(1, sizeof(mailbox));
    box->process_count = process_count;
    assert_int_equal(pthread_mutex_init(&box->lock, NULL), 0);
    assert_int_equal(pthread_cond_init(&box->changed, NULL), 0);
    return box;
}

void mailbox_empty(mailbox *box)
{
    for (letter *slot = box->letters; slot < box->letters + MAX_LETTERS; slot++) {
        slot->serial = 0;
    }
}

void mailbox_free(mailbox *box)
{
    pthread_cond_destroy(&box->changed);
    pthread_mutex_destroy(&box->lock);
    free(box);
}

void mailbox_join(mailbox *box, uint32_t process, mail_client *client)
{
    *client = (mail_client){.box = box, .thread = pthread_self()};
    client->bridge = (halo_bridge){.struct_size = sizeof(halo_bridge),
                                   .user = client,
                                   .process = process,
                                   .process_count = box->process_count,
                                   .open = open_message,
                                   .start = start_message,
                                   .wait = wait_for_message,
                                   .close = close_message,
                                   .sum = sum_values,
                                   .release = release_client};
}

void assert_contract_kept(const mail_client *client, uint32_t releases)
{
    if (client->breach != NULL) {
        fail_msg("the bridge met %s", client->breach);
    }
    assert_int_equal(client->open_messages, 0);
    assert_int_equal(client->releases, releases);
}
