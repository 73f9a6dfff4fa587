<?xml version="1.0" encoding="utf-8"?>
<!-- STAND-INS. The Amon 2.6 dictionaries refer to 13 variables of EOLE's base dictionaries, which were not available.
     Only the names come from those references: types, defaults and constraints are made up for the tests. -->
<creole>
  <variables>
    <family name="general">
      <variable name="eole_module" description="Stand-in: module" hidden="True"/>
      <variable name="nombre_interfaces" description="Stand-in: number of interfaces"><value>1</value></variable>
      <variable name="system_mail_to" type="mail" description="Stand-in: who gets the system's mail"/>
    </family>
    <family name="services">
      <variable name="activer_clam" type="oui/non" description="Stand-in: run the antivirus"/>
      <variable name="install_rvp" type="oui/non" description="Stand-in: run the VPN" hidden="True"/>
    </family>
    <family name="Interface-0">
      <variable name="eth0_method" description="Stand-in: addressing method"><value>statique</value></variable>
      <variable name="alias_eth0" type="oui/non" description="Stand-in: add aliases"><value>non</value></variable>
      <variable name="alias_gw_eth0" type="ip" description="Stand-in: gateway of the alias"/>
      <variable name="activer_dns_eth0" type="oui/non" description="Stand-in: serve DNS"/>
      <variable name="dns_master_eth0" type="oui/non" description="Stand-in: be the DNS master"/>
    </family>
    <family name="rvp">
      <variable name="sw_install_vpn_route" type="oui/non" description="Stand-in: install the VPN's routes"/>
      <variable name="sw_force_ip_src" description="Stand-in: interface that gives the source address"/>
    </family>
    <family name="réseau avancé">
      <variable name="activer_routage_ipv4" type="oui/non" description="Stand-in: route IPv4"><value>non</value></variable>
    </family>
  </variables>
  <constraints>
    <check name="valid_enum" target="nombre_interfaces"><param>['1', '2', '3', '4', '5']</param></check>
    <check name="valid_enum" target="eth0_method"><param>['statique', 'dhcp']</param></check>
  </constraints>
</creole>
