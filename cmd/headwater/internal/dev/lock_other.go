//go:build !windows

package dev

import (
	"os"
	"syscall"
)

// tryLock locks the file until it is closed, unless another process has.
func tryLock(file *os.File) error {
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
}
