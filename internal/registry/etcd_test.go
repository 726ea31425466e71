package registry_test

import (
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"saltstrap/internal/fault"
	"saltstrap/internal/model"
	"saltstrap/internal/registry"
	"saltstrap/internal/registry/registrytest"
)

func TestEtcd(t *testing.T) {
	t.Parallel()
	etcd := registrytest.StartEtcd(t, 3)
	leader := etcd.Leader(t)
	t.Run("refused", func(t *testing.T) {
		refused(t, etcd.Authority.TLS, func(address string, files model.TLS) model.Registry {
			return model.Registry{Etcd: &model.Etcd{Endpoints: []string{address}, TLS: files, Username: "ops",
				Password: registrytest.Password}}
		}, leader.Address)
	})
	conform(t, backend{
		config: etcd.Config,
		plant: func(t *testing.T, name, id, text string) {
			_, err := etcd.Admin.Put(t.Context(), name+"/keys/"+id, text)
			must(t, err)
			leader = etcd.Leader(t)
		},
		crash: func(*testing.T) { leader.Kill() },
	})
	t.Run("opens with a member down", func(t *testing.T) { testSwap(t, open(t, etcd.Config("down"))) })
}

func TestEtcdWatchEndsWhenItsHistoryIsCompacted(t *testing.T) {
	t.Parallel()
	etcd := registrytest.StartEtcd(t, 1)
	store := open(t, etcd.Config(""))
	var revoked model.KeyRecord
	err := store.Watch(t.Context(), func(update registry.Update) error {
		if len(update.Records) > 0 {
			t.Errorf("delivered %+v from compacted history", update.Records)
		}
		set(t, store, "web1", model.RecordAccepted, key(1))
		revoked = set(t, store, "web1", model.RecordRevoked, key(1))
		now, err := etcd.Admin.Put(t.Context(), "elsewhere", "")
		must(t, err)
		_, err = etcd.Admin.Compact(t.Context(), now.Header.Revision, clientv3.WithCompactPhysical())
		return err
	})
	wantFault(t, err, fault.RegistryUnreachable, "compacted")
	mirrorOf(t, store).await(t, revoked)
}

func TestEtcdPermissions(t *testing.T) {
	t.Parallel()
	etcd := registrytest.StartEtcd(t, 1)
	ctx := t.Context()
	done := func(_ any, err error) { t.Helper(); must(t, err) }
	for user, may := range map[string]clientv3.PermissionType{
		"root": clientv3.PermissionType(clientv3.PermReadWrite), "writer": clientv3.PermissionType(clientv3.PermReadWrite),
		"reader": clientv3.PermissionType(clientv3.PermRead),
	} {
		done(etcd.Admin.UserAdd(ctx, user, registrytest.Password))
		done(etcd.Admin.RoleAdd(ctx, user))
		done(etcd.Admin.RoleGrantPermission(ctx, user, "/saltstrap/", clientv3.GetPrefixRangeEnd("/saltstrap/"), may))
		done(etcd.Admin.UserGrantRole(ctx, user, user))
	}
	done(etcd.Admin.AuthEnable(ctx))
	as := func(user, password, prefix string) model.Registry {
		config := etcd.Config(prefix)
		config.Etcd.Username, config.Etcd.Password = user, model.Secret(password)
		return config
	}

	writer := open(t, as("writer", registrytest.Password, ""))
	testSwap(t, writer)
	// A restart forgets the tokens that logins were given.
	f := mirrorOf(t, writer)
	f.await(t, set(t, writer, "db", model.RecordAccepted, key(3)))
	etcd.Members[0].Kill()
	etcd.Members[0].Start(t)
	f.await(t, set(t, writer, "db", model.RecordRevoked, key(3)))
	// With no watch to renew it, a token goes stale unnoticed.
	idle := open(t, as("writer", registrytest.Password, ""))
	etcd.ExpireTokens(t, "writer")
	must(t, idle.CheckWrite(ctx))

	wantFault(t, open(t, as("reader", registrytest.Password, "")).CheckWrite(ctx), fault.RegistryDenied, "permission denied")
	for cause, config := range map[string]model.Registry{
		"authentication failed": as("writer", registrytest.Password+"x", ""),
		"permission denied":     as("writer", registrytest.Password, "/other"),
		"refused us":            as("", "", ""),
	} {
		_, err := registry.Open(ctx, config)
		wantFault(t, err, fault.RegistryDenied, cause)
	}
}

func TestBadConfigIsRefusedWithoutConnecting(t *testing.T) {
	t.Parallel()
	mongo := func(uri, idField, field string) model.Registry {
		return model.Registry{MongoDB: &model.MongoDB{URI: model.Secret(uri), Database: "d", Collection: "c", IDField: idField,
			Field: field}}
	}
	etcd := func(endpoints string) model.Registry {
		return model.Registry{Etcd: &model.Etcd{Endpoints: strings.Fields(endpoints)}}
	}
	address := registrytest.FreeAddresses(t, 1)[0]
	uri := "mongodb://" + address
	for cause, config := range map[string]model.Registry{
		"either etcd or MongoDB": {},
		"no endpoints":           etcd(""),
		"without TLS":            etcd("https://" + address + " http://" + address),
		"holds a user name":      etcd("https://ops:" + registrytest.Password + "@" + address),
		"no database":            {MongoDB: &model.MongoDB{URI: model.Secret(uri)}},
		"URI cannot be used":     mongo("mongodb://ops:"+registrytest.Password+"%zz@"+address, "", ""),
		`"$where" is not`:        mongo(uri, "$where", ""),
		`"a..b" is not`:          mongo(uri, "", "a..b"),
		`"salt" overlaps`:        mongo(uri, "salt.id", "salt"),
		`overlaps "_id"`:         mongo(uri, "name", "_id"),
	} {
		_, err := registry.Open(t.Context(), config)
		wantFault(t, err, fault.RegistryConfig, cause)
	}
}
