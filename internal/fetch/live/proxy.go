package live

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"mime"
	"net"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpproxy"
)

var errNoTunnel = errors.New("the proxy opened no tunnel")

// checkProxies refuses a setting that would otherwise be passed over, and the sites be asked directly.
func checkProxies(config *httpproxy.Config) error {
	if !isProxyAddress(config.HTTPSProxy) {
		return errors.New("HTTPS_PROXY is not an http:// or https:// address: correct it or unset it")
	}
	if !isProxyAddress(config.HTTPProxy) {
		return errors.New("HTTP_PROXY is not an http:// or https:// address: correct it or unset it")
	}
	return nil
}

func isProxyAddress(value string) bool {
	if value == "" {
		return true
	}
	if !strings.Contains(value, "://") {
		value = "http://" + value
	}
	proxy, err := url.Parse(value)
	return err == nil && proxy.Host != "" && (proxy.Scheme == "http" || proxy.Scheme == "https")
}

// proxyFields returns the header lines that are for the proxy alone.
func proxyFields(proxy *url.URL) string {
	if proxy.User == nil {
		return ""
	}
	password, _ := proxy.User.Password()
	token := base64.StdEncoding.EncodeToString([]byte(proxy.User.Username() + ":" + password))
	return "Proxy-Authorization: Basic " + token + "\r\n"
}

func (r *run) openProxy(ctx context.Context, proxy *url.URL) (*link, error) {
	conn, err := r.open(ctx, net.JoinHostPort(proxy.Hostname(), portOf(proxy)))
	if err != nil {
		return nil, fmt.Errorf("proxy: %w", err)
	}
	if err := conn.secure(ctx, r.service.network.tls, proxy); err != nil {
		conn.close()
		return nil, fmt.Errorf("proxy: %w", err)
	}
	return conn, nil
}

// tunnel connects through the proxy, for http too. That holds the proxy to the address that was
// checked, and keeps its own answers apart from the site's.
func (r *run) tunnel(ctx context.Context, way route) (*link, error) {
	conn, err := r.openProxy(ctx, way.proxy)
	if err != nil {
		return nil, err
	}

	const form = "CONNECT %[1]s HTTP/1.1\r\nHost: %[1]s\r\nUser-Agent: %s\r\n%s\r\n"
	head, err := conn.send(fmt.Sprintf(form, way.address, r.service.settings.UserAgent, proxyFields(way.proxy)))
	if err != nil {
		conn.close()
		return nil, fmt.Errorf("proxy: %w", err)
	}
	if head.status/100 == 2 {
		return conn, nil
	}

	conn.close()
	err = fmt.Errorf("%w to %s (status %d)", errNoTunnel, way.address, head.status)
	if r.service.settings.AllowPrivate || head.status/100 != 4 || head.status == http.StatusProxyAuthRequired {
		return nil, err
	}
	return nil, fmt.Errorf("%w: let it CONNECT there, or to leave the check of addresses to it give --allow-private",
		err)
}

// forward asks a proxy that opens no tunnel for an http address. Its own error pages then look
// like the site's, so only a file that is no web page, or a redirect within the site, is believed.
func (r *run) forward(ctx context.Context, to target, proxy *url.URL) (*reply, error) {
	conn, err := r.openProxy(ctx, proxy)
	if err != nil {
		return nil, err
	}
	defer conn.close()

	head, err := conn.send(r.service.get(to, to.origin+to.wirePath(), proxyFields(proxy)))
	if err != nil {
		return nil, err
	}

	kind, _, _ := mime.ParseMediaType(head.fields.Get("Content-Type"))
	isFile := head.status == http.StatusOK && !strings.Contains(kind, "html")
	isRedirect := head.status/100 == 3 && to.redirectsWithinSite(head.fields.Get("Location"))
	if !isFile && !isRedirect {
		return nil, fmt.Errorf("status %d may be the proxy's own answer: let it CONNECT to port %s",
			head.status, portOf(to.site()))
	}
	return r.service.read(to, head)
}
