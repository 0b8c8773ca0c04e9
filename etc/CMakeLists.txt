foreach(tool ${tools} ${tool_aliases})
  install(FILES completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME ${tool})
endforeach()

# Examples only: installing changes no configuration and starts nothing.
install(FILES ibdiag.conf ibdoctor.conf ibcollect.conf ibcollect.cron ibcollect.service ibcollect.timer alerts.yml
              ibcollect-listen.service ibmesh.service ibisolate.conf prometheus.yml dashboard.json
              fabric-diags.nhc npd.json kubernetes-node-check.yaml kubernetes-mesh-job.yaml
        DESTINATION ${CMAKE_INSTALL_DATADIR}/fabric-diags)
install(PROGRAMS slurm-healthcheck DESTINATION ${CMAKE_INSTALL_DATADIR}/fabric-diags)
