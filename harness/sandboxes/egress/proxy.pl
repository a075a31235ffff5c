# Enforces a sandbox's network policy, from the process that holds its network namespace.
#
# Each line on stdin is a policy: the firewall's netlink batch in hex, then what is allowed. That is names, "*." wildcards,
# and address prefixes written as "/" and their bits. It prints a line once the policy is in force.
#
# Under an allowlist the firewall sends every TCP connection here. One that is bound for an allowed address is passed on.
# Any other must name an allowed host in its TLS greeting or HTTP request, and goes to that host whatever it was bound for.
#
# It loads no module, as slim images have few. $PROXY_PORT, $PROXY_MARK and $RESOLV_CONF are set before this text.

my ($AF_INET, $AF_NETLINK, $SOCK_STREAM, $SOCK_DGRAM, $SOCK_RAW, $NETLINK_NETFILTER) = (2, 16, 1, 2, 3, 12);
my ($SOL_IP, $SOL_SOCKET, $SO_MARK, $SO_ORIGINAL_DST, $IPPROTO_TCP, $TCP_NODELAY) = (0, 1, 36, 80, 6, 1);
my ($MSG_DONTWAIT, $SHUT_WR, $WNOHANG, $EAGAIN) = (0x40, 1, 1, 11);
my $MAX_CONNECTIONS = 512;
my $BUFFER_BYTES = 65536;
my $GREETING_SECONDS = 10;
my $CONNECT_SECONDS = 10;
my $LOOKUP_SECONDS = 5;

my (@allowed, @resolvers, %children);

sub socket_address { my ($address, $port) = @_; return pack("S n a4 x8", $AF_INET, $port, $address) }

sub bits_for {
  my $bits = "";
  vec($bits, fileno($_), 1) = 1 for @_;
  return $bits;
}

sub readable { my ($handle, $seconds) = @_; return select(my $bits = bits_for($handle), undef, undef, $seconds) > 0 }

sub allows_name {
  my ($name) = @_;
  return grep { /^\*(\..+)/ ? $name =~ /.\Q$1\E\z/ : $name eq $_ } @allowed;
}

sub allows_address {
  my $bits = "/" . unpack("B32", shift);
  return grep { index($bits, $_) == 0 } @allowed;
}

# These two return undef while more bytes are needed, and "" if the greeting names no host.
sub tls_name {
  my ($bytes) = @_;
  my $handshake = "";
  while (length($bytes) >= 5 && length($bytes) >= 5 + unpack("x3 n", $bytes)) {
    (my $record, $bytes) = unpack("x3 n/a a*", $bytes);
    $handshake .= $record;
  }
  return undef if length($handshake) < 4 || length($handshake) < 4 + (unpack("N", $handshake) & 0xffffff);
  # After the version and the random bytes come the session, the ciphers, the compression methods and the extensions.
  my %extensions = eval { unpack("(n n/a)*", (unpack("x38 C/a n/a C/a n/a", $handshake))[3]) };
  return eval { unpack("x3 n/a", $extensions{0}) } // "";
}

sub http_name {
  my ($bytes) = @_;
  return "" if $bytes !~ m{^[A-Z]+(\z| [^\n]*(\z| HTTP/1\.\d\r?\n))};
  my ($head) = $bytes =~ /^(.*?\n)\r?\n/s or return undef;
  my @hosts = $head =~ /^host:[ \t]*([^\s:]*)/gim;
  return @hosts == 1 ? $hosts[0] : "";
}

# Returns the host that the client names, and the bytes that were read to find it.
sub read_greeting {
  my ($client) = @_;
  my $bytes = "";
  while (length($bytes) < $BUFFER_BYTES && sysread($client, $bytes, $BUFFER_BYTES, length($bytes))) {
    my $name = $bytes =~ /^\x16/ ? tls_name($bytes) : http_name($bytes);
    return (lc($name) =~ s/\.\z//r, $bytes) if defined $name;
  }
  return ("", $bytes);
}

sub addresses_in {
  my ($reply, $question_bytes) = @_;
  my $records = substr($reply, $question_bytes);
  my @addresses;
  for (1 .. unpack("x6 n", $reply)) {
    # A record starts with its name: labels, which end in a zero or in a pointer to an earlier name.
    substr($records, 0, 1 + ord($records), "") while ord($records) > 0 && ord($records) < 0xc0;
    substr($records, 0, ord($records) ? 2 : 1, "");
    last if length($records) < 10;
    (my $type, my $data, $records) = unpack("n x6 n/a a*", $records);
    push @addresses, $data if $type == 1 && length($data) == 4;
  }
  return @addresses;
}

# The C library would read /etc/hosts and /etc/resolv.conf, which Docker shares with the sandbox for it to rewrite.
sub resolve {
  my ($name) = @_;
  my $id = pack("n", rand(65536));
  my $question = $id . pack("n2 x6", 0x100, 1) . pack("(C/a)*", split(/\./, $name)) . pack("x n2", 1, 1);
  for my $resolver ((@resolvers) x 2) {
    socket(my $udp, $AF_INET, $SOCK_DGRAM, 0) or next;
    connect($udp, socket_address($resolver, 53)) && send($udp, $question, 0) or next;
    readable($udp, $LOOKUP_SECONDS) && sysread($udp, my $reply, $BUFFER_BYTES) or next;
    next if substr($reply, 0, 2) ne $id || length($reply) < length($question);
    # A loopback address would lead back to this proxy.
    my @addresses = grep { ord($_) != 127 && ord($_) != 0 } addresses_in($reply, length($question));
    return @addresses if @addresses;
  }
  return;
}

sub connect_to {
  my ($port, @addresses) = @_;
  local $SIG{ALRM} = sub {};
  for my $address (@addresses) {
    socket(my $server, $AF_INET, $SOCK_STREAM, 0) or next;
    setsockopt($server, $SOL_SOCKET, $SO_MARK, pack("L", $PROXY_MARK)) or next;
    alarm($CONNECT_SECONDS);
    my $connected = connect($server, socket_address($address, $port));
    alarm(0);
    return $server if $connected;
  }
  return undef;
}

# Copies both ways until both have ended. The lifeline becomes readable when the parent process dies.
sub relay {
  my ($client, $server, $greeting, $lifeline) = @_;
  setsockopt($_, $IPPROTO_TCP, $TCP_NODELAY, pack("L", 1)) for $client, $server;
  my @ways = ({ from => $client, to => $server, held => $greeting }, { from => $server, to => $client, held => "" });
  while (@ways = grep { !$_->{ended} } @ways) {
    my $reads = bits_for($lifeline, map { $_->{from} } grep { $_->{held} eq "" } @ways);
    my $writes = bits_for(map { $_->{to} } grep { $_->{held} ne "" } @ways);
    select($reads, $writes, undef, undef) > 0 or next;
    return if vec($reads, fileno($lifeline), 1);
    for my $way (@ways) {
      if (vec($reads, fileno($way->{from}), 1)) {
        $way->{ended} = !sysread($way->{from}, $way->{held}, $BUFFER_BYTES);
        shutdown($way->{to}, $SHUT_WR) if $way->{ended};
      } elsif (vec($writes, fileno($way->{to}), 1)) {
        my $sent = send($way->{to}, $way->{held}, $MSG_DONTWAIT);
        $way->{ended} = !defined($sent) && $! != $EAGAIN;
        substr($way->{held}, 0, $sent // 0, "");
      }
    }
  }
}

sub serve {
  my ($client, $lifeline) = @_;
  my ($port, $address) = unpack("x2 n a4", getsockopt($client, $SOL_IP, $SO_ORIGINAL_DST) // return);
  return if ord($address) == 127;
  my ($greeting, @addresses) = ("", $address);
  if (!allows_address($address)) {
    alarm($GREETING_SECONDS);
    (my $name, $greeting) = read_greeting($client);
    alarm(0);
    return if $name !~ /^([\w-]{1,63}\.)*[\w-]{1,63}\z/ || !allows_name($name);
    @addresses = resolve($name);
  }
  my $server = connect_to($port, @addresses) or return;
  relay($client, $server, $greeting, $lifeline);
}

sub apply_policy {
  (my $batch, @allowed) = split(" ", shift);
  socket(my $netlink, $AF_NETLINK, $SOCK_RAW, $NETLINK_NETFILTER) or die "The kernel has no nftables: $!\n";
  my $reply;
  syswrite($netlink, pack("H*", $batch)) && sysread($netlink, $reply, $BUFFER_BYTES) or die "Cannot set the firewall: $!\n";
  $! = -unpack("x16 l", $reply) and die "The kernel refused the firewall's nftables rules: $!\n";
  # The connections that the last policy allowed end with it.
  kill("KILL", keys %children);
  syswrite(STDOUT, "\n");
}

if (!$RESOLV_CONF && open(my $file, "<", "/etc/resolv.conf")) { $RESOLV_CONF = join("", <$file>) }
@resolvers = map { pack("C4", split(/\./)) } $RESOLV_CONF =~ /^nameserver\s+([\d.]+)(?!\S)/gm;
socket(my $listener, $AF_INET, $SOCK_STREAM, 0) or die "Cannot open the proxy's socket: $!\n";
bind($listener, socket_address(pack("C4", 127, 0, 0, 1), $PROXY_PORT)) && listen($listener, 4096) or die "The proxy cannot listen: $!\n";
pipe(my $lifeline, my $lifeline_end) or die "Cannot make a pipe: $!\n";
$SIG{PIPE} = "IGNORE";
# This does nothing but wake the loop below when a connection has ended.
$SIG{CHLD} = sub {};
syswrite(STDOUT, "1");

my $input = "";
while (1) {
  while ((my $ended = waitpid(-1, $WNOHANG)) > 0) { delete $children{$ended} }
  my $reads = bits_for(\*STDIN, keys(%children) < $MAX_CONNECTIONS ? $listener : ());
  select($reads, undef, undef, 1) > 0 or next;
  if (vec($reads, fileno(STDIN), 1)) {
    sysread(STDIN, $input, $BUFFER_BYTES, length($input)) or exit;
    while ($input =~ s/^(.*)\n//) { apply_policy("$1") }
  } elsif (accept(my $client, $listener)) {
    my $child = fork() // next;
    if ($child) {
      $children{$child} = 1;
      next;
    }
    close($_) for $lifeline_end, $listener, \*STDIN, \*STDOUT, \*STDERR;
    serve($client, $lifeline);
    exit;
  }
}
