//go:build !unix

package auth

import "os"

// Here a new file takes its rights from its folder, and a folder cannot be synced.

func copyOwner(os.FileInfo, *os.File) error { return nil }

func syncFolder(string) error { return nil }
