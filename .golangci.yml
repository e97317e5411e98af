version: "2"
run:
  build-tags: [agents, release]
linters:
  enable: [bodyclose, depguard, errorlint, misspell, nilerr, nolintlint, revive, unconvert, unparam, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: _test\.go
        linters: [depguard, unparam]
      # A download closes the body that it is given.
      - path: internal/proxy/
        linters: [bodyclose]
  settings:
    depguard:
      # Imports point down these layers. Each rule denies a layer to every package
      # but itself and those above it, so a new package starts at the bottom.
      rules:
        cli:
          deny: [{pkg: github.com/retake-dev/retake/internal/cli}, {pkg: github.com/retake-dev/retake/internal/testkit}]
          files: [&internal "${config-path}/internal/**", "!**/internal/{testkit,cli}/**"]
        demo:
          deny: [{pkg: github.com/retake-dev/retake/internal/demo}, {pkg: github.com/retake-dev/retake/internal/scripted}, {pkg: github.com/retake-dev/retake/examples}]
          files: [*internal, "!**/internal/{testkit,cli,demo}/**"]
        server:
          deny: [{pkg: github.com/retake-dev/retake/internal/server}]
          files: [*internal, "!**/internal/{testkit,cli,demo,server}/**"]
        export:
          deny: [{pkg: github.com/retake-dev/retake/internal/export}, {pkg: github.com/retake-dev/retake/web}]
          files: [*internal, "!**/internal/{testkit,cli,demo,server,export}/**"]
        debugger:
          deny: [{pkg: github.com/retake-dev/retake/internal/debugger}]
          files: [*internal, "!**/internal/{testkit,cli,demo,server,export,debugger}/**"]
        report:
          deny: [{pkg: github.com/retake-dev/retake/internal/report}, {pkg: github.com/retake-dev/retake/internal/display}]
          files: [*internal, "!**/internal/{testkit,cli,demo,server,export,debugger,report,display}/**"]
        mcpserver:
          deny: [{pkg: github.com/retake-dev/retake/internal/mcpserver}]
          files: [*internal, "!**/internal/{testkit,cli,demo,server,export,debugger,report,display,mcpserver}/**"]
        analysis:
          deny: [{pkg: github.com/retake-dev/retake/internal/analysis}]
          files: [*internal, "!**/internal/{testkit,cli,demo,server,export,debugger,report,display,mcpserver,analysis}/**"]
        serve:
          deny: [{pkg: github.com/retake-dev/retake/internal/serve}]
          files: [*internal, "!**/internal/{testkit,cli,demo,server,export,debugger,report,display,mcpserver,analysis,serve}/**"]
        replay:
          deny: [{pkg: github.com/retake-dev/retake/internal/replay}]
          files: [*internal, "!**/internal/{testkit,cli,demo,server,export,debugger,report,display,mcpserver,analysis,serve,replay}/**"]
        attach:
          deny: [{pkg: github.com/retake-dev/retake/internal/attach}]
          files: [*internal, "!**/internal/{testkit,cli,demo,server,export,debugger,report,display,mcpserver,analysis,serve,replay,attach}/**"]
        agent:
          deny: [{pkg: github.com/retake-dev/retake/internal/agent}]
          files: [*internal, "!**/internal/{testkit,cli,demo,server,export,debugger,report,display,mcpserver,analysis,serve,replay,attach,agent}/**"]
        codemode:
          deny: [{pkg: github.com/retake-dev/retake/internal/codemode}]
          files: [*internal, "!**/internal/{testkit,cli,demo,server,export,debugger,report,display,mcpserver,analysis,serve,replay,attach,agent,codemode}/**"]
        toolbox:
          deny: [{pkg: github.com/retake-dev/retake/internal/toolbox}]
          files: [*internal, "!**/internal/{testkit,cli,demo,server,export,debugger,report,display,mcpserver,analysis,serve,replay,attach,agent,codemode,toolbox}/**"]
        sandbox:
          deny: [{pkg: github.com/retake-dev/retake/internal/sandbox}]
          files: [*internal, "!**/internal/{testkit,cli,demo,server,export,debugger,report,display,mcpserver,analysis,serve,replay,attach,agent,codemode,toolbox,sandbox}/**"]
        program:
          deny: [{pkg: github.com/retake-dev/retake/internal/program}]
          files: [*internal, "!**/internal/{testkit,cli,demo,server,export,debugger,report,display,mcpserver,analysis,serve,replay,attach,agent,codemode,toolbox,sandbox,program}/**"]
        proxy:
          deny: [{pkg: github.com/retake-dev/retake/internal/proxy}]
          files: [*internal, "!**/internal/{testkit,cli,demo,server,export,debugger,report,display,mcpserver,analysis,serve,replay,attach,agent,codemode,toolbox,sandbox,program,proxy}/**"]
        gate:
          deny: [{pkg: github.com/retake-dev/retake/internal/gate}]
          files: [*internal, "!**/internal/{testkit,cli,demo,server,export,debugger,report,display,mcpserver,analysis,serve,replay,attach,agent,codemode,toolbox,sandbox,program,proxy,gate}/**"]
        recording:
          deny: [{pkg: github.com/retake-dev/retake/internal/recording}]
          files: [*internal, "!**/internal/{testkit,cli,demo,server,export,debugger,report,display,mcpserver,analysis,serve,replay,attach,agent,codemode,toolbox,sandbox,program,proxy,gate,recording}/**"]
        archive:
          deny: [{pkg: github.com/retake-dev/retake/internal/archive}]
          files: [*internal, "!**/internal/{testkit,cli,demo,server,export,debugger,report,display,mcpserver,analysis,serve,replay,attach,agent,codemode,toolbox,sandbox,program,proxy,gate,recording,archive}/**"]
        workspace:
          deny: [{pkg: github.com/retake-dev/retake/internal/workspace}]
          files: [*internal, "!**/internal/{testkit,cli,demo,server,export,debugger,report,display,mcpserver,analysis,serve,replay,attach,agent,codemode,toolbox,sandbox,program,proxy,gate,recording,archive,workspace}/**"]
        ignore:
          deny: [{pkg: github.com/retake-dev/retake/internal/ignore}]
          files: [*internal, "!**/internal/{testkit,cli,demo,server,export,debugger,report,display,mcpserver,analysis,serve,replay,attach,agent,codemode,toolbox,sandbox,program,proxy,gate,recording,archive,workspace,ignore}/**"]
        store:
          deny: [{pkg: github.com/retake-dev/retake/internal/store}]
          files: [*internal, "!**/internal/{testkit,cli,demo,server,export,debugger,report,display,mcpserver,analysis,serve,replay,attach,agent,codemode,toolbox,sandbox,program,proxy,gate,recording,archive,workspace,ignore,store}/**"]
        conversation:
          deny: [{pkg: github.com/retake-dev/retake/internal/conversation}]
          files: [*internal, "!**/internal/{testkit,cli,demo,server,export,debugger,report,display,mcpserver,analysis,serve,replay,attach,agent,codemode,toolbox,sandbox,program,proxy,gate,recording,archive,workspace,ignore,store,conversation}/**"]
        redact:
          deny: [{pkg: github.com/retake-dev/retake/internal/redact}]
          files: [*internal, "!**/internal/{testkit,cli,demo,server,export,debugger,report,display,mcpserver,analysis,serve,replay,attach,agent,codemode,toolbox,sandbox,program,proxy,gate,recording,archive,workspace,ignore,store,conversation,redact}/**"]
        profile:
          deny: [{pkg: github.com/retake-dev/retake/internal/profile}]
          files: [*internal, "!**/internal/{testkit,cli,demo,server,export,debugger,report,display,mcpserver,analysis,serve,replay,attach,agent,codemode,toolbox,sandbox,program,proxy,gate,recording,archive,workspace,ignore,store,conversation,redact,profile}/**"]
        wire:
          deny: [{pkg: github.com/retake-dev/retake/internal/wire}]
          files: [*internal, "!**/internal/{testkit,cli,demo,server,export,debugger,report,display,mcpserver,analysis,serve,replay,attach,agent,codemode,toolbox,sandbox,program,proxy,gate,recording,archive,workspace,ignore,store,conversation,redact,profile,scripted,wire}/**"]
        policy:
          deny: [{pkg: github.com/retake-dev/retake/internal/policy}]
          files: [*internal, "!**/internal/{testkit,cli,demo,server,export,debugger,report,display,mcpserver,analysis,serve,replay,attach,agent,codemode,toolbox,sandbox,program,proxy,gate,recording,archive,workspace,ignore,store,conversation,redact,profile,scripted,wire,policy}/**"]
        config:
          deny: [{pkg: github.com/retake-dev/retake/internal/config}]
          files: [*internal, "!**/internal/{testkit,cli,demo,server,export,debugger,report,display,mcpserver,analysis,serve,replay,attach,agent,codemode,toolbox,sandbox,program,proxy,gate,recording,archive,workspace,ignore,store,conversation,redact,profile,scripted,wire,policy,config}/**"]
        sdk:
          allow: [$gostd]
          files: ["${config-path}/*.go"]
        run:
          deny: [{pkg: github.com/retake-dev/retake}]
          files: ["${config-path}/internal/run/**"]
        examples:
          allow: [$gostd, github.com/retake-dev/retake$, github.com/retake-dev/retake/examples]
          files: ["${config-path}/examples/**"]
    staticcheck:
      # Errors are sentences for the user, and some end in a full stop.
      checks: [all, -ST1005, -ST1000, -ST1003]
    revive:
      rules:
        - name: exported
          arguments: [disableStutteringCheck]
        - name: package-comments
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: indent-error-flow
        - name: superfluous-else
        - name: unused-parameter
        - name: var-declaration
        - name: receiver-naming
