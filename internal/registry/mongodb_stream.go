package registry

import (
	"context"
	"errors"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// follow takes only the _id from each event and reads the document afresh, so it
// never delivers a record older than one that it has delivered.
func (m *mongoDB) follow(ctx context.Context, deliver func([]row) error) error {
	stream, err := m.stream(ctx, m.inventory, bson.M{"$project": bson.M{"documentKey": 1}})
	if err != nil {
		return err
	}
	defer closeStream(ctx, stream)
	rows, err := m.readAll(ctx)
	if err != nil {
		return err
	}
	if err := deliver(rows); err != nil {
		return err
	}
	for {
		if rows, err = m.changed(ctx, stream); err == nil && len(rows) > 0 {
			err = deliver(rows)
		}
		if err != nil {
			return err
		}
	}
}

func (m *mongoDB) changed(ctx context.Context, stream *mongo.ChangeStream) ([]row, error) {
	ids := bson.A{}
	for more := true; more; more = stream.RemainingBatchLength() > 0 {
		event, err := m.next(ctx, stream)
		if err != nil {
			return nil, err
		}
		if id := lookup(event, "documentKey._id"); !id.IsZero() {
			ids = append(ids, id)
		}
	}
	return m.rows(ctx, bson.M{"_id": bson.M{"$in": ids}})
}

func (m *mongoDB) stream(ctx context.Context, collection *mongo.Collection, stage bson.M) (*mongo.ChangeStream, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	stream, err := collection.Watch(ctx, bson.A{stage})
	return stream, m.fault(err)
}

// next asks with a deadline each time, so that a link that went silent is noticed.
func (m *mongoDB) next(ctx context.Context, stream *mongo.ChangeStream) (bson.Raw, error) {
	for {
		attempt, cancel := context.WithTimeout(ctx, requestTimeout)
		found := stream.TryNext(attempt)
		cancel()
		switch {
		case found:
			return append(bson.Raw{}, stream.Current...), nil
		case stream.Err() != nil:
			return nil, m.fault(stream.Err())
		case stream.ID() == 0:
			return nil, m.fault(errors.New("the change stream was closed"))
		}
	}
}

func closeStream(ctx context.Context, stream *mongo.ChangeStream) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), connectTimeout)
	defer cancel()
	_ = stream.Close(ctx)
}

// A topic is one document. Each message replaces the last, and listeners see every write.
func (m *mongoDB) send(ctx context.Context, topic string, body []byte) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	// MongoDB reports no event for a write that changes nothing.
	message := bson.M{"body": body, "serial": bson.NewObjectID()}
	_, err := m.messages.ReplaceOne(ctx, bson.M{"_id": topic}, message, options.Replace().SetUpsert(true))
	return m.fault(err)
}

func (m *mongoDB) Listen(ctx context.Context, topic string) (Inbox, error) {
	stream, err := m.stream(ctx, m.messages, bson.M{"$match": bson.M{"fullDocument._id": bson.M{"$eq": topic}}})
	if err != nil {
		return nil, err
	}
	return func() ([]byte, error) {
		event, err := m.next(ctx, stream)
		if err != nil {
			closeStream(ctx, stream)
			return nil, err
		}
		_, body, _ := lookup(event, "fullDocument.body").BinaryOK()
		return body, nil
	}, nil
}
