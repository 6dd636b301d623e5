package main

import (
	"testing"

	"tares/internal/rehearsal"
)

func TestChallengerStories(t *testing.T) {
	t.Parallel()
	rehearsal.Stories(t, "testdata/challenger", nil)
}
