/* An OpenCL layer that makes PoCL's devices behave like the GPUs of another driver, as far as that
 * driver's source or measurements tell. It hides all other platforms, and lies beneath halo-check.
 *
 * HALO_TEST_DRIVER holds words, separated by commas, as in "amd,integrated@3,copy=fail". One names
 * the driver. The others are switches: NAME or NAME=VALUE for all devices, NAME@DEVICE[=VALUE] for
 * one. The value 0 turns a switch off.
 *
 *   intel        A read or write whose host pointer was mapped on another device of the context
 *                is a fault, and delivers junk. A buffer is allocated on every device of its
 *                context, unless it has CL_MEM_FORCE_HOST_MEMORY_INTEL.
 *   amd          Host memory not mapped on the device is pinned for each read or write. There is
 *                clEnqueueCopyBufferP2PAMD, a fault unless each buffer's context has one device.
 *                Global sizes from 2^32 are refused.
 *   nvidia       A migration with nothing to move, which includes CONTENT_UNDEFINED, is complete at
 *                once. If a user event holds it up, it is a fault and fails. There is
 *                clCreateBufferNV, and the map of a host-resident buffer is complete at once too.
 *   old-rusticl  Each device has its own copy of a buffer, and nothing keeps the copies alike.
 *
 *   leo          With intel: every buffer of a context of several devices is host memory.
 *   external     With nvidia: the device imports the memory of cuda.c, a model of CUDA's driver.
 *   integrated   The device shares the host's memory, and has no peers.
 *   no-doubles   It lacks cl_khr_fp64, and a build for it fails if the source uses double.
 *   opencl-1.1   It compiles OpenCL C 1.1 only.
 *   same-card    It has the UUID and PCI address of device 0.
 *   no-identity  It answers no query for either.
 *   no-peers     It neither lists peers nor is listed as one.
 *   units=N      It has N compute units.
 *   oclgrind     A sub-buffer gives its offset as CL_MEM_HOST_PTR.
 *   CALL=fail    CALL returns CL_OUT_OF_RESOURCES. It is migrate, discard (a migration with
 *                CONTENT_UNDEFINED), copy, peer, map, read, write, kernel, hand-over (an acquire or
 *                release), or enqueue for any of those. It may also be import, or cuda for a call
 *                of CUDA's that frees nothing. CUDA's copy is a peer too, on the device that it
 *                writes.
 *   CALL=skip    It does nothing but wait. A map then shows junk. A skipped migration does no harm
 *                by itself, since all drivers but old-rusticl move a buffer when it is used.
 *   CALL=corrupt It puts junk in the buffer that it should write or move, or else is skipped.
 *   CALL=N       The caller sleeps for N microseconds first.
 *   after=N      The next N calls that would fail, be skipped or corrupt are spared.
 *   quiet        Faults are counted but not printed. Printing one fails a halo_add_driver_test.
 *   report       The counts are printed when the process ends.
 */
#ifndef HALO_TEST_DRIVER_H
#define HALO_TEST_DRIVER_H

#include <stdbool.h>
#include <stdint.h>

/* Adds switches, written as in HALO_TEST_DRIVER, while the program runs. */
void driver_set(const char *words);

/* A count since the process began. Write NAME for all devices together, or NAME@DEVICE.
 *
 *   CALL       calls of that kind
 *   sabotaged  calls that failed, were skipped or corrupted on request
 *   faults     what would crash the real driver or give garbage
 *   repinned   reads and writes of memory that is mapped, but only on other devices
 *   pageable   reads and writes of memory that is not mapped at all
 *   allocated  bytes of device memory ever allocated
 *   misplaced  buffers with CL_MEM_ALLOC_HOST_PTR that intel put in device memory
 *   held         CUDA's contexts, streams, handles, addresses, mappings and pushes, now
 *   acquired     imported buffers that are acquired now; the real driver never frees those
 */
uint64_t driver_count(const char *name);

/* Whether the OpenCL loader has taken this library as a layer. */
bool driver_is_layer(void);

#endif
