//go:build !linux

package main

import "log"

func main() {
	log.Fatal("bench reads each tool's peak memory from /proc, so it runs on Linux only")
}
