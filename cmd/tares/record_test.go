package main

import (
	"testing"

	"tares/internal/rehearsal"
)

func TestRecordStories(t *testing.T) {
	t.Parallel()
	rehearsal.Stories(t, "testdata/record", nil)
}
