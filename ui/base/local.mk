libitmtop_a_SOURCES += \
	ui/base/editor.c ui/base/editor.h \
	ui/base/keys.c ui/base/keys.h \
	ui/base/layout.c ui/base/layout.h \
	ui/base/scene.c ui/base/scene.h \
	ui/base/short_name.c ui/base/short_name.h \
	ui/base/theme.c ui/base/theme.h
