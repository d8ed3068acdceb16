package container

import (
	"strings"

	specs "github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// allowed is what ordinary programs and container engines call. It leaves out what only manages
// the host, and the large surfaces that a box can do without: bpf, perf_event_open, io_uring,
// userfaultfd, the keyring and open_by_handle_at. Names that an architecture lacks are skipped.
var allowed = strings.Fields(`
	read write readv writev pread64 pwrite64 preadv pwritev preadv2 pwritev2 lseek sendfile splice tee vmsplice
	copy_file_range open openat openat2 creat close close_range dup dup2 dup3 pipe pipe2 fcntl flock fsync fdatasync
	sync syncfs sync_file_range fallocate fadvise64 readahead truncate ftruncate
	stat fstat lstat newfstatat statx statfs fstatfs access faccessat faccessat2 getdents getdents64 getcwd chdir fchdir
	mkdir mkdirat rmdir rename renameat renameat2 link linkat unlink unlinkat symlink symlinkat readlink readlinkat
	mknod mknodat chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat umask utime utimes utimensat futimesat
	getxattr lgetxattr fgetxattr setxattr lsetxattr fsetxattr listxattr llistxattr flistxattr removexattr lremovexattr
	fremovexattr name_to_handle_at inotify_init inotify_init1 inotify_add_watch inotify_rm_watch
	brk mmap munmap mremap mprotect msync mincore madvise mlock mlock2 munlock mlockall munlockall memfd_create membarrier
	mbind get_mempolicy set_mempolicy pkey_alloc pkey_free pkey_mprotect map_shadow_stack mseal
	clone clone3 fork vfork execve execveat exit exit_group wait4 waitid kill tkill tgkill pidfd_open pidfd_send_signal
	pidfd_getfd ptrace process_vm_readv process_vm_writev kcmp prctl arch_prctl personality seccomp
	landlock_create_ruleset landlock_add_rule landlock_restrict_self set_tid_address set_robust_list get_robust_list
	rseq futex futex_waitv restart_syscall
	getpid getppid gettid getpgid getpgrp getsid setpgid setsid getuid geteuid getgid getegid getresuid getresgid
	getgroups setuid setgid setreuid setregid setresuid setresgid setfsuid setfsgid setgroups capget capset
	getrlimit setrlimit prlimit64 getrusage getpriority setpriority ioprio_get ioprio_set getcpu times sysinfo uname getrandom
	sched_yield sched_getaffinity sched_setaffinity sched_getparam sched_setparam sched_getscheduler sched_setscheduler
	sched_getattr sched_setattr sched_get_priority_max sched_get_priority_min sched_rr_get_interval
	rt_sigaction rt_sigprocmask rt_sigreturn rt_sigpending rt_sigtimedwait rt_sigqueueinfo rt_tgsigqueueinfo rt_sigsuspend
	sigaltstack signalfd signalfd4 pause alarm getitimer setitimer nanosleep clock_nanosleep clock_gettime clock_getres
	gettimeofday time adjtimex clock_adjtime timer_create timer_settime timer_gettime timer_getoverrun timer_delete
	timerfd_create timerfd_settime timerfd_gettime eventfd eventfd2
	poll ppoll select pselect6 epoll_create epoll_create1 epoll_ctl epoll_wait epoll_pwait epoll_pwait2
	io_setup io_destroy io_submit io_cancel io_getevents io_pgetevents
	socketpair bind listen accept accept4 connect shutdown getsockname getpeername getsockopt setsockopt
	sendto sendmsg sendmmsg recvfrom recvmsg recvmmsg
	shmget shmat shmdt shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl
	mq_open mq_unlink mq_timedsend mq_timedreceive mq_notify mq_getsetattr
	unshare setns mount umount2 pivot_root chroot open_tree move_mount mount_setattr fsopen fsconfig fsmount fspick
	sethostname setdomainname`)

// seccomp answers any other call with ENOSYS, on which programs fall back as on an older kernel.
func seccomp() *specs.LinuxSeccomp {
	rules := []specs.LinuxSyscall{{Names: allowed, Action: specs.ActAllow}}
	allowIf := func(name string, index uint, mask, value uint64) {
		rules = append(rules, specs.LinuxSyscall{
			Names: []string{name}, Action: specs.ActAllow,
			Args: []specs.LinuxSeccompArg{{Index: index, Op: specs.OpMaskedEqual, Value: mask, ValueTwo: value}},
		})
	}
	// Other families load kernel modules, and vsock leads out of the network namespace.
	for _, family := range []uint64{unix.AF_UNIX, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK, unix.AF_PACKET} {
		allowIf("socket", 0, 0xffff_ffff, family)
	}
	// A subvolume that a box made would be outside its quota, so of btrfs's requests it may only
	// clone. A request is another's if its type differs from btrfs's in any bit.
	const btrfsType = 0x9400
	for bit := uint64(1 << 8); bit < 1<<16; bit <<= 1 {
		allowIf("ioctl", 1, bit, ^uint64(btrfsType)&bit)
	}
	allowIf("ioctl", 1, 0xffff_ffff, unix.FICLONE)
	allowIf("ioctl", 1, 0xffff_ffff, unix.FICLONERANGE)

	notImplemented := uint(unix.ENOSYS)
	return &specs.LinuxSeccomp{DefaultAction: specs.ActErrno, DefaultErrnoRet: &notImplemented, Syscalls: rules}
}
