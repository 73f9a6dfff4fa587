<?xml version="1.0" encoding="utf-8"?>
<!-- What every server has: a name, a clock, updates and logs. -->
<creole>
  <files>
    <package>chrony</package>
    <service>chrony</service>
    <file name="/etc/chrony/chrony.conf"/>
    <package>rsyslog</package>
    <service>rsyslog</service>
    <file name="/etc/rsyslog.conf"/>
    <file name="/etc/hostname"/>
    <file name="/etc/motd"/>
    <file name="/etc/rsyslog.d/remote.conf" filelist="remote_logs"/>
    <package>unattended-upgrades</package>
    <service servicelist="updates">unattended-upgrades</service>
    <file name="/etc/apt/apt.conf.d/50unattended-upgrades" filelist="updates"/>
  </files>
  <variables>
    <family name="General" icon="server">
      <variable name="hostname" type="hostname_strict" description="Host name" mandatory="True"/>
      <variable name="domain" type="domain_strict" description="DNS domain" mode="basic">
        <value>example.org</value>
      </variable>
      <variable name="fqdn" type="domain_strict" description="Full name"/>
      <variable name="certificate_name" type="domain_strict" description="Name in the machine certificate" auto_freeze="True"/>
      <variable name="admin_mail" type="mail" description="Address of the administrators">
        <value>operations@example.org</value>
      </variable>
      <variable name="motd" type="string" description="Message shown at login"/>
      <variable name="locale" type="string" description="System language" mode="expert">
        <value>fr_FR.UTF-8</value>
      </variable>
      <variable name="config_format" type="number" description="Version of the configuration layout" hidden="True">
        <value>3</value>
      </variable>
    </family>
    <family name="Time" icon="clock">
      <variable name="ntp" type="domain" description="Time servers" multi="True">
        <value>pool.example.net</value>
      </variable>
      <variable name="timezone" type="string" description="Time zone">
        <value>Europe/Paris</value>
      </variable>
      <variable name="ntp_max_drift" type="float" description="Drift that raises an alert, in seconds" mode="expert">
        <value>0.5</value>
      </variable>
    </family>
    <family name="Updates" icon="download">
      <variable name="apt_mirror" type="web_address" description="Package mirror">
        <value>https://mirror.example.org/debian</value>
      </variable>
      <variable name="update_schedule" type="schedule" description="Automatic updates">
        <value>weekly</value>
      </variable>
      <variable name="update_hour" type="number" description="Hour of the updates">
        <value>3</value>
      </variable>
      <variable name="update_minute" type="number" description="Minute of the updates" auto_save="True"/>
      <variable name="update_reboot" type="oui/non" description="Reboot when an update needs it">
        <value>oui</value>
      </variable>
      <variable name="held_packages" type="string" description="Packages that are never updated" multi="True" mode="expert"/>
    </family>
    <family name="Logs" icon="list">
      <variable name="log_level" type="string" description="Least severe level that is kept">
        <value>info</value>
      </variable>
      <variable name="log_retention" type="number" description="Days that logs are kept">
        <value>90</value>
      </variable>
      <variable name="log_remote" type="oui/non" description="Send logs to a collector">
        <value>non</value>
      </variable>
      <variable name="log_host" type="domain" description="Collector" mandatory="True"/>
      <variable name="log_transport" type="string" description="Transport">
        <value>tls</value>
      </variable>
      <variable name="log_port" type="port" description="Port of the collector" mode="expert"/>
    </family>
    <separators>
      <separator name="admin_mail">People</separator>
      <separator name="log_remote">Collector</separator>
    </separators>
  </variables>
  <constraints>
    <auto name="concat" target="fqdn">
      <param type="eole">hostname</param>
      <param>.</param>
      <param type="eole">domain</param>
    </auto>
    <fill name="calc_val" target="certificate_name">
      <param type="eole">fqdn</param>
    </fill>
    <check name="valid_enum" target="locale">
      <param>['fr_FR.UTF-8', 'en_GB.UTF-8', 'C.UTF-8']</param>
      <param name="checkval">False</param>
    </check>
    <check name="valid_enum" target="timezone">
      <param>['Europe/Paris', 'UTC', 'America/Cayenne', 'Indian/Reunion']</param>
      <param name="checkval">False</param>
    </check>
    <check name="valid_entier" target="update_hour">
      <param name="mini">0</param>
      <param name="maxi">23</param>
    </check>
    <check name="valid_entier" target="update_minute">
      <param name="mini">0</param>
      <param name="maxi">59</param>
    </check>
    <fill name="random_int" target="update_minute">
      <param name="min">0</param>
      <param name="max">59</param>
    </fill>
    <condition name="disabled_if_in" source="update_schedule">
      <param>none</param>
      <target>update_hour</target>
      <target>update_reboot</target>
      <target type="filelist">updates</target>
      <target type="servicelist">updates</target>
    </condition>
    <check name="valid_enum" target="log_level">
      <param>['debug', 'info', 'notice', 'warning', 'error']</param>
    </check>
    <check name="valid_entier" target="log_retention">
      <param name="mini">1</param>
      <param name="maxi">730</param>
    </check>
    <check name="valid_enum" target="log_transport">
      <param>['tls', 'tcp', 'udp']</param>
    </check>
    <fill name="calc_multi_condition" target="log_port">
      <param>tls</param>
      <param name="condition_1" type="eole">log_transport</param>
      <param name="match">6514</param>
      <param name="mismatch">514</param>
    </fill>
    <condition name="disabled_if_in" source="log_remote">
      <param>non</param>
      <target>log_host</target>
      <target>log_transport</target>
      <target>log_port</target>
      <target type="filelist">remote_logs</target>
    </condition>
  </constraints>
  <help>
    <family name="General">Who this server is, and who looks after it.</family>
    <variable name="hostname">The short name, with no domain.</variable>
    <variable name="domain">Usually given by the site.</variable>
    <variable name="certificate_name">Stored as soon as the full name is known, and frozen by the first report: the certificate is issued once.</variable>
    <variable name="ntp">Kerberos and certificates fail when the clock drifts. Give at least two servers.</variable>
    <variable name="update_minute">Drawn once for each server, so that the fleet does not call the mirror all at once.</variable>
    <variable name="log_port">6514 with TLS, else 514.</variable>
  </help>
</creole>
