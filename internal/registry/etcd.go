package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc/codes"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/wait"
)

type etcd struct {
	client *clientv3.Client
	// anonymous carries no token, and makes the client's logins.
	anonymous *clientv3.Client
	where     string
	// records and messages are key prefixes.
	records, messages string
}

func openEtcd(ctx context.Context, config model.Etcd) (database, error) {
	if err := checkEndpoints(config); err != nil {
		return nil, err
	}
	secure, err := loadTLS(config.TLS)
	if err != nil {
		return nil, err
	}
	prefix := strings.TrimSuffix(cmp.Or(config.Prefix, "/saltstrap"), "/")
	e := &etcd{where: "etcd at " + strings.Join(config.Endpoints, ", "), records: prefix + "/keys/", messages: prefix + "/messages/"}
	settings := clientv3.Config{
		Endpoints: config.Endpoints, TLS: secure, Logger: zap.NewNop(), DialTimeout: 2 * connectTimeout,
		DialKeepAliveTime: 10 * time.Second, DialKeepAliveTimeout: connectTimeout,
	}
	if e.anonymous, err = clientv3.New(settings); err != nil {
		return nil, e.fault(err)
	}
	settings.Username, settings.Password = config.Username, string(config.Password)
	if err := e.logIn(ctx, settings); err != nil {
		_ = e.Close()
		return nil, err
	}
	return e, nil
}

func (e *etcd) logIn(ctx context.Context, settings clientv3.Config) (err error) {
	if err := e.reach(ctx); err != nil {
		return err
	}
	if e.client, err = clientv3.New(settings); err != nil {
		return e.fault(err)
	}
	// The client would send its expired token with a new login, which etcd 3.4 refuses for ever.
	e.client.Auth = e.anonymous.Auth
	ctx, cancel := context.WithTimeout(ctx, 2*connectTimeout)
	defer cancel()
	_, err = e.get(ctx, e.records, clientv3.WithPrefix(), clientv3.WithCountOnly())
	return err
}

func checkEndpoints(c model.Etcd) error {
	if len(c.Endpoints) == 0 {
		return fault.New(fault.RegistryConfig, "the etcd registry has no endpoints").
			WithHint("list them under saltstrap.registry.etcd.endpoints")
	}
	secure := c.TLS != model.TLS{} || slices.ContainsFunc(c.Endpoints, func(e string) bool { return strings.HasPrefix(e, "https://") })
	for _, endpoint := range c.Endpoints {
		if strings.Contains(endpoint, "@") {
			return fault.New(fault.RegistryConfig, "an etcd endpoint holds a user name").
				WithHint("set the user and password beside the endpoints")
		}
		if secure && strings.HasPrefix(endpoint, "http://") {
			return fault.New(fault.RegistryConfig, "the etcd endpoint %s would be used without TLS", endpoint).
				WithHint("write every endpoint with https://")
		}
	}
	return nil
}

// reach makes one bare call that fails with the reason why no member can be reached.
// The client's own calls wait for a connection instead, and report only a timeout.
func (e *etcd) reach(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	_, err := etcdserverpb.NewKVClient(e.anonymous.ActiveConnection()).Range(ctx,
		&etcdserverpb.RangeRequest{Key: []byte(e.records), Serializable: true})
	if err = e.fault(err); fault.Is(err, fault.RegistryDenied) {
		return nil
	}
	return err
}

func (e *etcd) fault(err error) error {
	if err == nil {
		return nil
	}
	refusal, ok := errors.AsType[rpctypes.EtcdError](rpctypes.Error(err))
	switch {
	case !ok || refusal.Code() == codes.Unavailable || refusal.Code() == codes.Unknown:
		return connectionFault(e.where, err)
	case refusal.Code() == codes.PermissionDenied || errors.Is(refusal, rpctypes.ErrAuthFailed) ||
		errors.Is(refusal, rpctypes.ErrUserEmpty):
		return fault.New(fault.RegistryDenied, "%s refused us: %w", e.where, refusal).
			WithHint("check the user and password, and that its role may read and write under %s and %s", e.records, e.messages)
	}
	return fault.New(fault.RegistryUnreachable, "%s failed: %w", e.where, refusal).
		WithHint("check the cluster with etcdctl endpoint status")
}

// do repeats a request that a dying member swallowed, so it must be safe to repeat.
func (e *etcd) do(ctx context.Context, op clientv3.Op) (clientv3.OpResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	for patience := connectTimeout / 2; ; patience *= 2 {
		attempt, stop := context.WithTimeout(ctx, patience)
		response, err := e.client.Do(attempt, op)
		stop()
		if err = e.fault(err); !fault.Is(err, fault.RegistryUnreachable) || wait.Sleep(ctx, patience/10) != nil {
			return response, err
		}
	}
}

func (e *etcd) get(ctx context.Context, key string, options ...clientv3.OpOption) (*clientv3.GetResponse, error) {
	response, err := e.do(ctx, clientv3.OpGet(key, options...))
	return response.Get(), err
}

// putAt writes a key if it was last changed at the given revision of the cluster.
func (e *etcd) putAt(ctx context.Context, key string, revision int64, value []byte) (bool, error) {
	unchanged := clientv3.Compare(clientv3.ModRevision(key), "=", revision)
	response, err := e.do(ctx, clientv3.OpTxn([]clientv3.Cmp{unchanged}, []clientv3.Op{clientv3.OpPut(key, string(value))}, nil))
	return err == nil && response.Txn().Succeeded, err
}

func (e *etcd) row(kv *mvccpb.KeyValue) row {
	r := row{id: strings.TrimPrefix(string(kv.Key), e.records)}
	r.err = json.Unmarshal(kv.Value, &r.doc)
	return r
}

func (e *etcd) read(ctx context.Context, id string) (*row, swap, error) {
	response, err := e.get(ctx, e.records+id)
	if err != nil {
		return nil, nil, err
	}
	var (
		found    *row
		revision int64
	)
	for _, kv := range response.Kvs {
		found, revision = new(e.row(kv)), kv.ModRevision
	}
	return found, func(ctx context.Context, doc document) error {
		value, err := json.Marshal(doc)
		if err != nil {
			return err
		}
		if done, err := e.putAt(ctx, e.records+id, revision, value); done || err != nil {
			return err
		}
		return conflict(id)
	}, nil
}

func (e *etcd) readAll(ctx context.Context) ([]row, error) {
	rows, _, err := e.snapshot(ctx)
	return rows, err
}

func (e *etcd) snapshot(ctx context.Context) (rows []row, revision int64, err error) {
	response, err := e.get(ctx, e.records, clientv3.WithPrefix())
	if err != nil {
		return nil, 0, err
	}
	for _, kv := range response.Kvs {
		rows = append(rows, e.row(kv))
	}
	return rows, response.Header.Revision, nil
}

// CheckWrite relies on etcd checking permissions for a branch that it does not take.
func (e *etcd) CheckWrite(ctx context.Context) error {
	_, err := e.putAt(ctx, e.records+"-", -1, nil)
	return err
}

func (e *etcd) follow(ctx context.Context, deliver func([]row) error) error {
	rows, revision, err := e.snapshot(ctx)
	if err != nil {
		return err
	}
	if err := deliver(rows); err != nil {
		return err
	}
	next := e.watch(ctx, e.records, revision, clientv3.WithPrefix())
	for {
		events, err := next()
		if err != nil {
			return err
		}
		latest := map[string]row{}
		for _, event := range events {
			latest[string(event.Kv.Key)] = e.row(event.Kv)
		}
		if err := deliver(slices.Collect(maps.Values(latest))); err != nil {
			return err
		}
	}
}

// watch follows the writes after a revision. A member that is cut off from the
// leader ends the watch, or it would go on reporting that nothing happens.
func (e *etcd) watch(ctx context.Context, key string, after int64, options ...clientv3.OpOption) func() ([]*clientv3.Event, error) {
	options = append(options, clientv3.WithRev(after+1), clientv3.WithFilterDelete())
	responses := e.client.Watch(clientv3.WithRequireLeader(ctx), key, options...)
	return func() ([]*clientv3.Event, error) {
		response, open := <-responses
		if !open && ctx.Err() != nil {
			return nil, e.fault(ctx.Err())
		}
		if !open {
			return nil, e.fault(errors.New("the watch was closed"))
		}
		return response.Events, e.fault(response.Err())
	}
}

// A topic is one key. Each message overwrites the last, and listeners see every write.
func (e *etcd) send(ctx context.Context, topic string, body []byte) error {
	_, err := e.do(ctx, clientv3.OpPut(e.messages+topic, string(body)))
	return err
}

func (e *etcd) Listen(ctx context.Context, topic string) (Inbox, error) {
	now, err := e.get(ctx, e.messages+topic, clientv3.WithCountOnly())
	if err != nil {
		return nil, err
	}
	next := e.watch(ctx, e.messages+topic, now.Header.Revision)
	var queue []*clientv3.Event
	return func() (body []byte, err error) {
		for len(queue) == 0 {
			if queue, err = next(); err != nil {
				return nil, err
			}
		}
		body, queue = queue[0].Kv.Value, queue[1:]
		return body, nil
	}, nil
}

func (e *etcd) Close() error {
	if e.client == nil {
		return e.anonymous.Close()
	}
	return errors.Join(e.client.Close(), e.anonymous.Close())
}
