# What a shell cannot do in a container. It needs only the part of Perl that every Debian has.
use strict;

my ($job, $architecture, @arguments) = @ARGV;
my %kernels = (
    amd64 => { audit => 0xc000003e, execve => 59,  execveat => 322, prctl => 157, sendmsg => 46 },
    arm64 => { audit => 0xc00000b7, execve => 221, execveat => 281, prctl => 167, sendmsg => 211 },
);
my %kernel = %{ $kernels{$architecture} };

# Becomes a program that can start no other. The filter lets `execve` pass only with a random
# number in its unused arguments, and that is gone with this process's memory.
sub without_exec {
    my ($load, $equal, $least, $give) = (0x20, 0x15, 0x35, 0x06);
    my ($allow, $deny) = (0x7fff0000, 0x50000 + 1);
    open my $random, '<:raw', '/dev/urandom' or die "/dev/urandom: $!\n";
    read $random, my $bytes, 16;
    my @key = unpack 'L4', $bytes;
    my @filter = (
        [ $load, 0, 0, 4 ], [ $equal, 0, 13, $kernel{audit} ],
        [ $load, 0, 0, 0 ], [ $least, 11, 0, 0x40000000 ],
        [ $equal, 10, 0, $kernel{execveat} ], [ $equal, 0, 8, $kernel{execve} ],
        (map { ([ $load, 0, 0, 40 + 4 * $_ ], [ $equal, 0, 7 - 2 * $_, $key[$_] ]) } 0 .. 3),
        [ $give, 0, 0, $allow ], [ $give, 0, 0, $deny ],
    );
    my $code    = join '', map { pack 'SCCL', @$_ } @filter;
    my $program = pack 'S x![P] P', scalar @filter, $code;
    syscall($kernel{prctl}, 22, 2, $program) == 0 or die "cannot install a filter: $!\n";
    my @variables = map { "$_=$ENV{$_}" } keys %ENV;
    my @lists     = map { pack 'p*', @$_, undef } \@arguments, \@variables;
    syscall($kernel{execve}, my $path = $arguments[0], @lists, unpack 'q2', $bytes);
    die "cannot run $arguments[0]: $!\n";
}

# Listens at a port of the container's loopback, and hands that socket to the host's proxy.
sub hand_over {
    require Socket;
    my ($port, $path) = @arguments;
    socket my $listener, Socket::PF_INET(), Socket::SOCK_STREAM(), 0 or die "socket: $!\n";
    bind $listener, Socket::pack_sockaddr_in($port, Socket::INADDR_LOOPBACK()) or die "bind: $!\n";
    listen $listener, 128 or die "listen: $!\n";
    socket my $channel, Socket::PF_UNIX(), Socket::SOCK_STREAM(), 0 or die "socket: $!\n";
    connect $channel, Socket::pack_sockaddr_un($path) or die "connect: $!\n";
    my $word    = pack 'l', 0;
    my $data    = pack 'P Q', $word, length $word;
    my $rights  = pack 'Q l l l x4', 20, Socket::SOL_SOCKET(), Socket::SCM_RIGHTS(), fileno $listener;
    my $message = pack 'x16 P Q P Q x8', $data, 1, $rights, length $rights;
    syscall($kernel{sendmsg}, fileno $channel, $message, 0) > 0 or die "sendmsg: $!\n";
}

$job eq 'without-exec' ? without_exec() : hand_over();
