#include "session.h"

#include "storage.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static Report *report;
static _Atomic pid_t watched_process;

void model_lock(void)
{
    pthread_mutex_lock(&mutex);
}

void model_unlock(void)
{
    pthread_mutex_unlock(&mutex);
}

static void attach(void)
{
    const char *path = getenv(REPORT_VARIABLE);
    const int descriptor = path == NULL ? -1 : open(path, O_RDWR | O_CLOEXEC);
    struct stat file;
    void *memory = MAP_FAILED;
    if (descriptor >= 0 && fstat(descriptor, &file) == 0 && file.st_size == sizeof(Report)) {
        memory = mmap(NULL, sizeof(Report), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    }
    if (memory == MAP_FAILED) {
        fatal("this process cannot reach its launcher",
              "it must run on the same host as halo-check, and end before it");
    }
    close(descriptor);
    /* Kept until the process ends. A lock on the mapped descriptor would last as long as the
     * address space, which NVIDIA's driver holds on to for longer. */
    flock(open(path, O_RDONLY | O_CLOEXEC), LOCK_SH);
    report = memory;
    report->processes++;
    watched_process = getpid();
    pthread_atfork(model_lock, model_unlock, model_unlock);
}

Report *session_report(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, attach);
    return report;
}

bool session_is_ours(void)
{
    return watched_process == getpid();
}

void session_count(Call call)
{
    session_report()->calls[call]++;
}

uint64_t key_add(uint64_t key, const char *text)
{
    const uint64_t fnv_prime = 0x100000001b3;
    for (; text != NULL && *text != '\0'; text++) {
        key = (key ^ (unsigned char)*text) * fnv_prime;
    }
    return (key + 1) * fnv_prime;
}

char *session_entry(EntryList *list, uint64_t key, uint64_t bytes)
{
    key |= UINT64_C(1) << 63;
    for (Entry *entry = list->entries; entry < list->entries + LIST_CAPACITY; entry++) {
        uint64_t found = 0;
        const bool first = atomic_compare_exchange_strong(&entry->key, &found, key);
        if (first || found == key) {
            entry->count++;
            entry->bytes += bytes;
            return first ? entry->text : NULL;
        }
    }
    list->overflow++;
    return NULL;
}

void session_unwatched(const char *what)
{
    char *text = session_entry(&session_report()->unwatched, key_add(0, what), 0);
    if (text != NULL) {
        snprintf(text, ENTRY_TEXT_SIZE, "%s", what);
    }
}
