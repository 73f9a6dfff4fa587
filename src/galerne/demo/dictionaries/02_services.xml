<?xml version="1.0" encoding="utf-8"?>
<!-- Remote access, and the optional services of any server. Each switch opens a family. -->
<creole>
  <files>
    <package>openssh-server</package>
    <service>ssh</service>
    <file name="/etc/ssh/sshd_config"/>
    <package>postfix</package>
    <service servicelist="mail">postfix</service>
    <file name="/etc/postfix/main.cf" filelist="mail"/>
    <package>snmpd</package>
    <service servicelist="monitoring">snmpd</service>
    <file name="/etc/snmp/snmpd.conf" filelist="monitoring"/>
    <package>nut-client</package>
    <service servicelist="ups">nut-monitor</service>
    <file name="/etc/nut/upsmon.conf" filelist="ups"/>
  </files>
  <variables>
    <family name="Services" icon="toggle">
      <variable name="mail_enabled" type="oui/non" description="Send mail through a relay">
        <value>oui</value>
      </variable>
      <variable name="monitoring_enabled" type="oui/non" description="Monitor this server">
        <value>oui</value>
      </variable>
      <variable name="ups_enabled" type="oui/non" description="Shut down when the UPS runs low">
        <value>non</value>
      </variable>
    </family>
    <family name="Remote access" icon="key">
      <variable name="ssh_port" type="port" description="SSH port">
        <value>22</value>
      </variable>
      <variable name="ssh_root_login" type="oui/non" description="Let root log in">
        <value>oui</value>
      </variable>
      <variable name="ssh_keys_only" type="oui/non" description="Accept keys only">
        <value>oui</value>
      </variable>
      <variable name="admin_networks" type="network_cidr" description="Networks that may administer the server" multi="True" mandatory="True"/>
      <variable name="ssh_idle_timeout" type="number" description="Minutes before an idle connection closes" mode="expert">
        <value>30</value>
      </variable>
      <variable name="admin_login" type="unix_user" description="Login" multi="True"/>
      <variable name="admin_role" type="string" description="Role">
        <value>operator</value>
      </variable>
      <variable name="admin_expires" type="date" description="Last day of access"/>
    </family>
    <family name="Mail" icon="mail">
      <variable name="mail_relay" type="domain" description="Relay" mandatory="True"/>
      <variable name="mail_port" type="port" description="Port">
        <value>587</value>
      </variable>
      <variable name="mail_tls" type="on/off" description="STARTTLS">
        <value>on</value>
      </variable>
      <variable name="mail_sender" type="mail" description="Sender of system mail"/>
      <variable name="mail_auth" type="oui/non" description="Log in to the relay">
        <value>non</value>
      </variable>
      <variable name="mail_user" type="string" description="User" mandatory="True"/>
      <variable name="mail_password" type="password" description="Password" mandatory="True"/>
    </family>
    <family name="Monitoring" icon="activity">
      <variable name="monitoring_url" type="web_address" description="Monitoring server">
        <value>https://monitoring.example.org</value>
      </variable>
      <variable name="monitoring_interval" type="number" description="Seconds between two measures">
        <value>60</value>
      </variable>
      <variable name="monitoring_token" type="password" description="Token of the agent" auto_save="True" mode="expert"/>
      <variable name="snmp_community" type="string" description="SNMP community"/>
      <variable name="alert_mail" type="mail" description="Address for alerts"/>
      <variable name="alert_disk" type="number" description="Disk use that raises an alert, in percent">
        <value>85</value>
      </variable>
      <variable name="alert_load" type="float" description="Load per core that raises an alert" mode="expert">
        <value>1.5</value>
      </variable>
    </family>
    <family name="Power" icon="battery">
      <variable name="ups_host" type="domain" description="Address of the UPS" mandatory="True"/>
      <variable name="ups_name" type="string" description="Name of the UPS">
        <value>ups</value>
      </variable>
      <variable name="ups_low_charge" type="number" description="Charge that starts the shutdown, in percent">
        <value>20</value>
      </variable>
    </family>
    <separators>
      <separator name="admin_login">Administrators</separator>
      <separator name="mail_auth">Authentication</separator>
      <separator name="alert_mail">Alerts</separator>
    </separators>
  </variables>
  <constraints>
    <check name="valid_entier" target="ssh_idle_timeout">
      <param name="mini">1</param>
      <param name="maxi">1440</param>
    </check>
    <check name="valid_enum" target="admin_role">
      <param>['operator', 'auditor', 'root']</param>
    </check>
    <group master="admin_login">
      <slave>admin_role</slave>
      <slave>admin_expires</slave>
    </group>
    <fill name="concat" target="mail_sender">
      <param>root@</param>
      <param type="eole">fqdn</param>
    </fill>
    <condition name="disabled_if_in" source="mail_auth">
      <param>non</param>
      <target>mail_user</target>
      <target>mail_password</target>
    </condition>
    <condition name="disabled_if_in" source="mail_enabled">
      <param>non</param>
      <target type="family">mail</target>
      <target type="filelist">mail</target>
      <target type="servicelist">mail</target>
    </condition>
    <check name="valid_entier" target="monitoring_interval">
      <param name="mini">10</param>
      <param name="maxi">3600</param>
    </check>
    <fill name="gen_random" target="monitoring_token"/>
    <fill name="calc_val" target="alert_mail">
      <param type="eole">admin_mail</param>
    </fill>
    <check name="valid_entier" target="alert_disk">
      <param name="mini">50</param>
      <param name="maxi">99</param>
    </check>
    <condition name="disabled_if_in" source="monitoring_enabled">
      <param>non</param>
      <target type="family">monitoring</target>
      <target type="filelist">monitoring</target>
      <target type="servicelist">monitoring</target>
    </condition>
    <check name="valid_entier" target="ups_low_charge">
      <param name="mini">5</param>
      <param name="maxi">90</param>
    </check>
    <condition name="disabled_if_in" source="ups_enabled">
      <param>non</param>
      <target type="family">power</target>
      <target type="filelist">ups</target>
      <target type="servicelist">ups</target>
    </condition>
  </constraints>
  <help>
    <family name="Services">Each service that is turned on opens its own family.</family>
    <variable name="monitoring_token">Drawn once for each server. Reset it to draw another.</variable>
    <variable name="snmp_community">A plain string, made secret by the 'secrets' pattern of the base model.</variable>
    <family name="Power">The uninterruptible power supply that feeds this server.</family>
    <variable name="ups_host">Its network card, or the server that it is plugged into.</variable>
  </help>
</creole>
