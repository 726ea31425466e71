package saltapi

import (
	"context"

	"saltstrap/internal/master"
	"saltstrap/internal/model"
)

// salt-api can store nothing but keys, so this master remembers nothing.

func (*machine) History(context.Context) ([]master.HistoryLine, int, error) { return nil, 0, nil }

func (*machine) Append(context.Context, ...master.HistoryLine) error { return nil }

func (*machine) Recall(context.Context, ...string) (map[string]model.KeyMemory, error) {
	return nil, nil
}

func (*machine) RecallAll(context.Context) (map[string]model.KeyMemory, error) { return nil, nil }
