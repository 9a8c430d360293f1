/* Stands between libhalo_hdf5 and the calls with which it changes files. */
#ifndef HALO_TEST_DISK_H
#define HALO_TEST_DISK_H

/* If set, it is called before each, on the thread that makes it. It returns 0, or the errno with
 * which the call fails. Set it only while no save is under way. */
extern int (*before_disk_call)(const char *name);

#endif
