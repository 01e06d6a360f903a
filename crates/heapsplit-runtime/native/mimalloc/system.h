/* Takes mimalloc's calls straight to the kernel. C leaves names such as `mmap` and `syscall` to the
 * program, whose own function or variable would otherwise capture them. */
#define _DEFAULT_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* These are in common/sys.rs. */
long mix_system_call(long number, const long arguments[6]);
int mix_clock_gettime(clockid_t clock, struct timespec *time);
char **mix_environment(void);

static void tell_program(int error) { errno = error; }

/* mimalloc has an `errno` of its own, since `free` must not change the program's. */
static __thread int own_errno;
#undef errno
#define errno own_errno

static long own_syscall(long number, ...) {
  long arguments[6];
  va_list list;
  va_start(list, number);
  for (int at = 0; at < 6; at++) arguments[at] = va_arg(list, long);
  va_end(list);
  long result = mix_system_call(number, arguments);
  if (result >= 0 || result < -4095) return result;
  errno = (int)-result;
  return -1;
}

/* mimalloc reserves a block that is too large for an arena without access, and then opens it. That
 * must be put to the kernel's test for overcommit, as glibc's are, or even a terabyte is granted.
 */
static void *own_mmap(void *at, size_t size, long access, long flags, long file, long offset) {
  if (access == PROT_NONE) flags &= ~MAP_NORESERVE;
  return (void *)own_syscall(SYS_mmap, at, size, access, flags, file, offset);
}

#define syscall(...) own_syscall(__VA_ARGS__, 0L, 0L, 0L, 0L, 0L, 0L)
#define mmap own_mmap
#define munmap(...) syscall(SYS_munmap, __VA_ARGS__)
#define madvise(...) syscall(SYS_madvise, __VA_ARGS__)
#define mprotect(...) syscall(SYS_mprotect, __VA_ARGS__)
#define msync(...) syscall(SYS_msync, __VA_ARGS__)
#define getrusage(...) syscall(SYS_getrusage, __VA_ARGS__)
#define prctl(option, a, b, c, d) syscall(SYS_prctl, option, (long)a, (long)b, (long)c, (long)d)
#define getuid() syscall(SYS_getuid)
#define geteuid() syscall(SYS_geteuid)
#define getgid() syscall(SYS_getgid)
#define getegid() syscall(SYS_getegid)
/* It sleeps only for 0 seconds, to yield. */
#define sleep(seconds) syscall(SYS_sched_yield)
#define clock_gettime mix_clock_gettime
#define environ mix_environment()
#define sysconf __sysconf
/* Only `mi_realpath` needs these, and nothing calls it. */
#define realpath(path, resolved) ((char *)NULL)
#define pathconf(path, name) (-1L)
