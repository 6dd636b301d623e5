package console

import (
	"context"
	"net/http"

	"tares/internal/server/access"
	"tares/internal/server/summary"
)

func New(context.Context, access.Guard, *summary.Writer) http.Handler { return http.NotFoundHandler() }
