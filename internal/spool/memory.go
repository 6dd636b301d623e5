package spool

import (
	"context"
	"encoding/json"
	"os"
	"slices"

	"tares/internal/config"
	"tares/internal/event"
)

// Memory is something that the person accepted about a repository.
type Memory struct {
	ID   string     `json:"id"`
	Text string     `json:"text"`
	Repo event.Repo `json:"repository"`
}

type memoryCopy struct {
	Format   int      `json:"format"`
	Memories []Memory `json:"memories"`
}

// SaveMemory replaces the local copy of all accepted memory.
func (s Spool) SaveMemory(accepted []Memory) error {
	return s.Exclusively(func() error { return config.SaveJSON(s.Path("memory.json"), memoryCopy{Format: 1, Memories: accepted}) })
}

// MemoryVersion changes whenever the copy does, and is 0 without one.
func (s Spool) MemoryVersion() int64 {
	info, err := os.Stat(s.Path("memory.json"))
	if err != nil {
		return 0
	}
	return info.ModTime().UnixNano() + info.Size()
}

// Memory returns the local copy of all accepted memory, newest first.
func (s Spool) Memory() []Memory {
	var saved memoryCopy
	if content, err := os.ReadFile(s.Path("memory.json")); err == nil {
		_ = json.Unmarshal(content, &saved) // the shipper replaces a damaged copy
	}
	return saved.Memories
}

// About returns those of memories that belong to the repository around dir.
// It starts git only when there are some to choose from.
func About(ctx context.Context, dir string, memories []Memory) []Memory {
	if len(memories) == 0 {
		return nil
	}
	// Finding the first commit of a long history takes a while, and remotes often settle it.
	needRoot := slices.ContainsFunc(memories, func(m Memory) bool { return m.Repo.Remote == "" })
	repo := identify(ctx, dir, needRoot)
	return slices.DeleteFunc(slices.Clone(memories), func(m Memory) bool { return !m.Repo.Same(repo) })
}
