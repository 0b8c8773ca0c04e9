# scripts/package builds this. With --define 'built DIRECTORY' it packs a finished build instead of compiling.
%global home /opt/%{name}
%global replace %{home}/sbin/fabric-diags-replace
%global debug_package %{nil}
%global _build_id_links none
%bcond_without lldpd
# libdiag is found through each tool's own path, so it is neither offered to the system nor asked of it.
%global __provides_exclude_from ^%{home}/
%global __requires_exclude ^libdiag[.]so

Name:           fabric-diags
Version:        0.2.0
Release:        1%{?dist}
Summary:        Diagnostics for InfiniBand and RoCE
Group:          Applications/System
Packager:       fabric-diags maintainers
License:        LicenseRef-Not-Stated
Source0:        %{name}-%{version}.tar.gz

%if 0%{?rhel} == 8 || 0%{?rhel} == 9
BuildRequires:  gcc-toolset-12-gcc-c++
%else
BuildRequires:  gcc-c++ >= 12
%endif
BuildRequires:  cmake >= 3.20
BuildRequires:  make
BuildRequires:  pkgconf-pkg-config
BuildRequires:  rdma-core-devel >= 28
BuildRequires:  boost-devel >= 1.66
BuildRequires:  fmt-devel >= 6.2
BuildRequires:  spdlog-devel >= 1.5
BuildRequires:  json-devel >= 3.6
BuildRequires:  sqlite-devel >= 3.26
BuildRequires:  libmicrohttpd-devel >= 0.9.59
BuildRequires:  libmnl-devel >= 1.0.4
BuildRequires:  re2-devel
BuildRequires:  zlib-devel
BuildRequires:  ncurses-devel
BuildRequires:  libzip-devel >= 1.5
BuildRequires:  pugixml-devel >= 1.9
%if %{with lldpd}
BuildRequires:  lldpd-devel
%endif

%description
Tools with the names, flags and output of the stock InfiniBand diagnostics,
and others that say what is wrong with an InfiniBand or RoCE fabric. They are
installed under /opt, so the stock tools can stay.

%prep
%setup -q

%build
%if %{undefined built}
%if 0%{?rhel} == 8 || 0%{?rhel} == 9
. /opt/rh/gcc-toolset-12/enable
%endif
cmake -B build -DCMAKE_INSTALL_PREFIX=%{home}
cmake --build build %{?_smp_mflags}
%endif

%install
DESTDIR=%{buildroot} cmake --install %{?built}%{!?built:build} --prefix %{home} --strip
chmod 755 %{buildroot}%{home}/lib*/libdiag.so.*
for file in %{buildroot}%{home}/share/bash-completion/completions/*; do
  [ "${file##*/}" = ibstat ] || ln -sf ibstat "$file"
done
mkdir -p %{buildroot}%{_datadir}/bash-completion/completions
ln -sr %{buildroot}%{home}/share/bash-completion/completions/* %{buildroot}%{_datadir}/bash-completion/completions

# An update of the stock package writes over the links in /usr/sbin, and its removal deletes them.
%triggerin -- infiniband-diags
%{replace} refresh

%triggerpostun -- infiniband-diags
%{replace} refresh

%preun
if [ "$1" = 0 ]; then %{replace} off; fi

%files
%{home}
%{_datadir}/bash-completion/completions/*

%changelog
* Sat Dec 26 2026 fabric-diags maintainers - 0.2.0-1
- Built from the project's sources.
