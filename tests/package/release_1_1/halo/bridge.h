/** @file
 * Include <halo/halo.h>, which states the rules for all functions. */
#ifndef LIBHALO_BRIDGE_H
#define LIBHALO_BRIDGE_H

#include "context.h"

#ifdef __cplusplus
extern "C" {
#endif

/** @defgroup bridge Bridge
 * Host hand-off: your own way of carrying messages between processes. libhalo_mpi is one.
 *
 * With a bridge, a link whose other part is in another process is external. The library stages its
 * messages in pinned host memory, and calls you on the thread that called it:
 * - A begin calls `start` on each incoming message.
 * - An end, or any earlier blocking call, calls `start` on each outgoing message of every begun
 *   exchange as soon as it is in host memory. The devices keep computing meanwhile.
 * - The end then calls `wait` on each of its incoming messages and writes it to its device, and
 *   last calls `wait` on the outgoing ones.
 *
 * A channel's messages start in the order of (`from`, `to`, `index`). A callback must not call the
 * library, except to fail by returning halo_set_error().
 * @{ */

/** One end of an external link. The library owns it, and keeps it in place until `close`. */
typedef struct halo_message {
    void *data;       /**< Pinned host memory; yours from `start` until `wait` returns. */
    uint64_t bytes;   /**< Its size. A plan's has 8 bytes more, which identify the call. */
    bool outgoing;    /**< Whether this is the sending end. */
    uint32_t from;    /**< The sending part. */
    uint32_t to;      /**< The receiving part. */
    uint32_t index;   /**< Its rank among the channel's links from `from` to `to`. */
    uint32_t process; /**< The process at the other end. */
    uint64_t channel; /**< The number of its channel or plan; the same in all processes. */
    void *state;      /**< Yours; NULL at first. */
} halo_message;

/** Callbacks and their data. Parts are numbered process by process. */
struct halo_bridge {
    size_t struct_size;     /**< `sizeof(halo_bridge)`. */
    void *user;             /**< Passed to every callback. */
    uint32_t process;       /**< This process, from 0. */
    uint32_t process_count; /**< All processes. */
    uint32_t node_process;  /**< This process among those that see the same devices, from 0. */
    /** Those processes, among which the selected devices are shared out. Default: 1. */
    uint32_t node_process_count;
    /** Optional: prepares a message, once. If it fails, `close` is not called for that one. */
    halo_status (*open)(void *user, halo_message *message);
    /** Starts sending or receiving, without waiting for the other process. */
    halo_status (*start)(void *user, halo_message *message);
    /** Returns once an incoming message is in `data`, or an outgoing one's may be overwritten. */
    halo_status (*wait)(void *user, halo_message *message);
    /**
     * Optional: the message is gone. After a failure it may have been started and not awaited. If
     * its memory may still be in use, set `data` to NULL, and it is never freed.
     */
    void (*close)(void *user, halo_message *message);
    /**
     * Optional: replaces each value by its sum, modulo 2^64, over all processes. Without it they
     * must all have as many parts, nothing checks that they agree, and reductions are refused.
     */
    halo_status (*sum)(void *user, uint64_t *values, uint32_t count);
    /** Optional: the context is gone. It is not called if halo_context_create() fails. */
    void (*release)(void *user);
    /**
     * Optional: like `sum`, over the processes of this node. With it, `node_process` and
     * `node_process_count` count all of those, whatever devices they see, and the library finds
     * out which devices they have in common. Only halo_context_create() calls it.
     */
    halo_status (*node_sum)(void *user, uint64_t *values, uint32_t count);
};

/** @} */

#ifdef __cplusplus
}
#endif

#endif
