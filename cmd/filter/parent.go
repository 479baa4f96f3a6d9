package main

import (
	"os"
	"strconv"
	"time"
)

const (
	// parentVariable holds the process id of a program that starts filter and must not be outlived by it.
	parentVariable = "ROBOTSIEVE_PARENT"

	parentPoll  = 100 * time.Millisecond
	parentGrace = time.Second // for removing temporary files
)

// followParent interrupts the command once the process named by parentVariable is no longer its parent, and then exits.
//
// It polls, because a pipe stays open while any fork of the parent holds it, and Linux's parent-death signal comes
// when the starting thread ends, not its process.
func followParent(interrupt func()) {
	parent := os.Getenv(parentVariable)
	if parent == "" {
		return
	}

	for strconv.Itoa(os.Getppid()) == parent {
		time.Sleep(parentPoll)
	}

	interrupt()
	time.Sleep(parentGrace)
	os.Exit(exitInterrupted)
}
